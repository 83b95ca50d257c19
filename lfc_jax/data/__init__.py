"""What the shell passes around: a crowd with its names, a kind of label, and an estimate."""
