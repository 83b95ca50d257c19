"""From what a user names to bytes and text: files, pipes, folders and archives."""
