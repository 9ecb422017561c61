"""Bytes to inert values, and values to another format."""
