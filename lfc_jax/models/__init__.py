"""What a trained model is made of: its inputs, its networks, and the head for its task."""
