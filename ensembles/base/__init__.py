"""What every package shares, and what knows nothing of trees.

Here belong arrays, checks of arguments, threads, printing, and the writing of files.
"""
