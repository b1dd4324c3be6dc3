"""What a fitted model can tell beyond its prediction: importances, reasons, weights, its trees.

Each function takes a `Model`, or any estimator that holds one.
"""
