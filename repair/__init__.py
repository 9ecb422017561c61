"""Damaged bytes in, valid bytes of the same format out."""
