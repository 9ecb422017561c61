"""The work on one file, which the library and the command line share."""
