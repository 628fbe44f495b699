"""Caches of what creatures hold, which a long-running process can empty all at once."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import ParamSpec, TypeVar, cast

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_emptiers: list[Callable[[], None]] = [re.purge]  # Quotes and queries are compiled as patterns.


def cached(most: int) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Works as `lru_cache` does, until `empty_caches` is called."""

    def decorate(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        caching = lru_cache(most)(function)
        empty_with_caches(caching.cache_clear)
        return cast(Callable[_Arguments, _Result], caching)

    return decorate


def empty_with_caches(emptier: Callable[[], None]) -> None:
    _emptiers.append(emptier)


def empty_caches() -> None:
    for emptier in _emptiers:
        emptier()
