"""The pickle format, and joblib's, which is a pickle with raw arrays between its opcodes.

Reference: CPython's Lib/pickle.py and Lib/pickletools.py, and joblib's numpy_pickle.py.
"""
