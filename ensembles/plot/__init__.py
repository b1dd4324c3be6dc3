"""Pictures of ensembles and their votes. They need matplotlib, the `plot` extra."""
