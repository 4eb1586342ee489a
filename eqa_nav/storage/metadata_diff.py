"""Describes how a stored file's metadata differs from the expected values."""

from collections.abc import Mapping
from typing import Any

_MAX_LISTED_COUNT = 4  # Limit on the differences or list elements in one description.


def describe_metadata_differences(stored: Mapping[str, Any], expected: Mapping[str, Any]) -> str:
    """Describe each `expected` value that `stored` does not match. Return "" if all match."""
    descriptions = [
        _describe_difference(key, stored.get(key), value)
        for key, value in expected.items()
        if stored.get(key) != value
    ]
    return "; ".join(descriptions[:_MAX_LISTED_COUNT]) + (
        f"; and {len(descriptions) - _MAX_LISTED_COUNT} more"
        * (len(descriptions) > _MAX_LISTED_COUNT)
    )


def _describe_difference(name: str, stored: Any, expected: Any) -> str:
    if isinstance(stored, Mapping) and isinstance(expected, Mapping):
        differences = describe_metadata_differences(stored, dict.fromkeys(stored) | dict(expected))
        return f"in its {name}, {differences}"
    if (
        isinstance(stored, list)
        and isinstance(expected, list)
        and len(stored + expected) > 2 * _MAX_LISTED_COUNT
    ):
        parts = [
            f"{verb} {', '.join(map(repr, unmatched[:_MAX_LISTED_COUNT]))}"
            for verb, source, other in (("lacks", expected, stored), ("also has", stored, expected))
            if (unmatched := [element for element in source if element not in other])
        ]
        return f"its list of {name} {' and '.join(parts) or 'is in another order'}"
    return f"its {name} is {stored!r}, not {expected!r}"
