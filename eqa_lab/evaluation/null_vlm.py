"""A null vision-language model, for evaluations that measure only object memory."""

from collections.abc import Sequence


class NullVisionModel:
    """A `VisionModel` that never answers."""

    def ask(self, image: object, question: str, options: Sequence[str]) -> tuple[str, float]:
        """Return an empty answer with probability 0."""
        return "", 0.0
