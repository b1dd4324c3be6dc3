"""One self-contained HTML page on which to explore five ensembles in the plane."""

from .page import write_page

__all__ = ["write_page"]
