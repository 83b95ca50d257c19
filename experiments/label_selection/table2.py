"""Table 2, LabelMe: ``python -m experiments.label_selection.table2``."""

from experiments.label_selection import options, paper, tables, tasks


def main(arguments: list[str] | None = None) -> None:
    args = options.parse(__doc__, arguments)
    parts = [(tasks.labelme(args, features), paper.TABLE_2) for features in args.features]
    tables.reproduce("table2", parts, ["accuracy", "auc", "precision", "recall"], args)


if __name__ == "__main__":
    main()
