"""Methods that only some models have. The others lack them, and say why when asked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


class Offered:
    """A method that is absent from a model whose members are not independent."""

    def __init__(self, method: Callable[..., Any], purpose: str) -> None:
        self.method, self.purpose = method, purpose

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if (model := getattr(estimator, "_fitted", None)) is not None:
            model.provenance.require_independent(self.purpose)
        return self.method.__get__(estimator, owner)


def needs_independent(purpose: str) -> Callable[[Method], Method]:
    def offer(method: Any) -> Any:
        return Offered(method, purpose)

    return offer
