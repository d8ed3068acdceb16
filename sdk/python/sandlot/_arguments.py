"""Checks that types cannot make."""

from collections.abc import Sequence


def list_of(name: str, strings: Sequence[str]) -> list[str]:
    """Refuses one string, which is a sequence too, and would be taken letter by letter."""
    if isinstance(strings, str):
        raise TypeError(f"{name} is a list of strings, and not one string; put it in brackets")
    return list(strings)
