"""Reads each output back, and compares it with its source."""
