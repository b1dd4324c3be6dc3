"""Fitting an ensemble, and the `Model` that a fit leaves.

`learn.py` fits member t from the data and θ_t, by a `Recipe`. A `Model` has those members, its
`Provenance`, which says where they came from, and its `Decision`, which turns their answers into
one. `out_of_bag.py` sums the votes of the members that did not draw a row.
"""
