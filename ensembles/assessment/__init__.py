"""Reports on a model: the results of `assess`, `evaluate` and `describe`."""

from .describing import Description
from .evaluating import Evaluation
from .report import Assessment, Difficulty, NewRowScores
from .scoring import Scores

__all__ = ["Assessment", "Description", "Difficulty", "Evaluation", "NewRowScores", "Scores"]
