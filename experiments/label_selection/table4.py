"""Table 4, CoNLL NER: ``python -m experiments.label_selection.table4``."""

from experiments.label_selection import options, paper, tables, tasks


def main(arguments: list[str] | None = None) -> None:
    args = options.parse(__doc__, arguments)
    parts = [(tasks.ner(args), paper.TABLE_4)]
    tables.reproduce("table4", parts, ["precision", "recall", "f1"], args)


if __name__ == "__main__":
    main()
