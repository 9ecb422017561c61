"""Repairs pickles: keeps the whole ones, and closes one that is cut short."""
