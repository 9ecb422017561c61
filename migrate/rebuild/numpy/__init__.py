"""Recipes for numpy's values, and for the wrappers in which joblib stores arrays."""
