"""Table 5, gates against workers' quality: ``python -m experiments.label_selection.table5``."""

from experiments.label_selection import options, paper, tables, tasks


def main(arguments: list[str] | None = None) -> None:
    args = options.parse(__doc__, arguments)
    # These are the runs of Tables 2 to 4, which are made only if those scripts have not.
    parts = [(tasks.labelme(args, f), paper.TABLE_5["labelme"]) for f in args.features]
    parts.append((tasks.movie_reviews(args), paper.TABLE_5["movie_reviews"]))
    parts.append((tasks.ner(args), paper.TABLE_5["ner"]))
    tables.reproduce("table5", parts, ["correlation"], args)


if __name__ == "__main__":
    main()
