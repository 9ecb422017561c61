"""Rebuilds known data from the arguments in a pickle, after checking them.

A recipe is a function of fixdata's that stands in for one class or function, such as numpy.dtype,
and is found by that exact name. What the file names is never imported or called, and file bytes
never reach a `__setstate__`.
"""
