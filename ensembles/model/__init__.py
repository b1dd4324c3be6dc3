"""Fitting an ensemble, and the `Model` that a fit leaves.

`learn.py` fits member t from the data and θ_t, by a `Recipe`. `model.py` combines the members'
answers, and `out_of_bag.py` sums the votes of the members that did not draw a row.
"""
