"""The items' own content: numbers, texts and images."""
