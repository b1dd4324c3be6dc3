"""From the user's X, y and weights to checked arrays.

Here belongs all that knows of frames, text and dates. Begin with `training.py`.
"""
