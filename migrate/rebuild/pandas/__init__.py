"""Recipes for the values of old and new releases of pandas."""
