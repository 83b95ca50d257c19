"""From cells to labels: classes, candidate sets, numbers and spans."""
