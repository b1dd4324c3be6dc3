"""An estimator as plain JSON values and arrays: the versioned state of pickles and model files.

`docs/file-format.md` describes it. Restoring trusts nothing, since the kernels trust everything.
"""
