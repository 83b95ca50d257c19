"""Labels that are known to be true: gold files and audits."""
