"""The `show` command: reads a little of a file, and draws it."""
