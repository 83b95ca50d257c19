"""The search of ``lfc train``: which methods it tries, and which runs it keeps."""
