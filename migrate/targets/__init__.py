"""One module for each format that can be written, with the reader that undoes it."""
