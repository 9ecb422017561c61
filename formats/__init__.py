"""Byte layouts and base types. Nothing here knows about commands or advice."""
