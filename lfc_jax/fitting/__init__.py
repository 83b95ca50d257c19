"""From a crowd and its inputs to the arrays that the core fits, for every task."""
