"""Turns a file into values. `table.py` names the module for each format."""
