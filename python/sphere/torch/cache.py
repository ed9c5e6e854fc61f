"""A cache for functions whose callers may change the results."""

import functools
from collections.abc import Callable
from copy import deepcopy
from typing import Any

__all__ = ["lru_cache"]

_Function = Callable[..., Any]


def lru_cache(
    maxsize: int | None = 20, typed: bool = False, copy: bool = False
) -> Callable[[_Function], _Function]:
    """Is like `functools.lru_cache`. With `copy`, each call returns a deep copy of the result."""

    def decorate(function: _Function) -> _Function:
        find = functools.lru_cache(maxsize, typed)(function)

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            result = find(*arguments, **keywords)
            return deepcopy(result) if copy else result

        return call

    return decorate
