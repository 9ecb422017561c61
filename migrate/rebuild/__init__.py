"""Rebuilds known data from the arguments in a pickle, after checking them.

A recipe is found by exact name and is fixdata's own code. What the file names is never imported or
called, and file bytes never reach a `__setstate__`.
"""
