"""Send rows down fitted trees: by walking, as sets of rows, or to share out a prediction."""
