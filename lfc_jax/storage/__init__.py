"""The formats that we store: model folders, saved fits and checkpoints. Each has a version."""
