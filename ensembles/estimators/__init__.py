"""The classes that users fit, with scikit-learn's names and parameters.

A method is a few lines that turn its parameters into a `Recipe`: see `forests.py`. The work is
done in `model/`, and what a fitted model can tell is in `inspection/`.
"""
