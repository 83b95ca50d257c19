"""How far to trust workers and labels: accuracy, flags, calibration and the next items."""
