"""Table 3, MovieReviews: ``python -m experiments.label_selection.table3``."""

from experiments.label_selection import options, paper, tables, tasks


def main(arguments: list[str] | None = None) -> None:
    args = options.parse(__doc__, arguments)
    parts = [(tasks.movie_reviews(args), paper.TABLE_3)]
    tables.reproduce("table3", parts, ["mae", "rmse", "r2"], args)


if __name__ == "__main__":
    main()
