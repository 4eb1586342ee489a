"""Parameters declared once: type, default, description and range, on a frozen dataclass."""

from dataclasses import dataclass, field, fields
from typing import Any

from eqa_nav.errors import ParameterError


def define_parameter(
    default: Any,
    description: str,
    low: float | None = None,
    high: float | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """Declare a field of a `Parameters` class. Numbers need inclusive `low` and `high` bounds."""
    return field(
        default=default,
        metadata={"description": description, "low": low, "high": high, "choices": choices},
    )


@dataclass(frozen=True)
class Parameters:
    """A group of parameters that validates its ranges and choices on construction."""

    def __post_init__(self) -> None:
        for declaration in fields(self):
            value = getattr(self, declaration.name)
            low = declaration.metadata["low"]
            high = declaration.metadata["high"]
            if low is not None and not low <= value <= high:
                raise ParameterError(
                    f"{declaration.name} is {value}, but must be from {low} to {high}."
                )
            if (choices := declaration.metadata["choices"]) and value not in choices:
                raise ParameterError(
                    f"{declaration.name} is {value!r}, but must be {' or '.join(choices)}."
                )
