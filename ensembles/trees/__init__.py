"""Growing one tree, in NumPy.

Begin with `plain.py`, the grower. `search.py` finds a feature's best split, by the impurities of
`criteria.py`. The compiled grower in `engine/` gives the same trees.
"""
