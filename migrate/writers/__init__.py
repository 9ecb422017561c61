"""Writes values to a file. `table.py` names the module for each target."""
