"""The byte layout of each format. `registry.py` lists them."""
