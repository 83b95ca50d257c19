"""Files and data frames in, files out. Part of the shell: nothing in the core imports it."""
