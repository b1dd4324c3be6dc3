"""Fitted trees as arrays, and the functions that need nothing else.

`forest.py` has the arrays, and `walker.py` sends rows down them. Trees are grown in `trees/`.
"""
