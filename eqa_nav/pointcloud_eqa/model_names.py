"""The paper's model names, and the inputs that each name specifies."""

from collections.abc import Sequence

from eqa_nav.errors import ParameterError

BASELINES = ("Fwd", "Random", "ShortestPath")
UNWEIGHTED_PREFIX = "NoIW-"
NAVIGATORS = tuple(
    architecture + visual_inputs + question
    for architecture in "RM"
    for visual_inputs in ("", "+RGB", "+PC", "+PC+RGB")
    for question in ("", "+Q")
)
LEARNED_NAVIGATORS = (*NAVIGATORS, *(UNWEIGHTED_PREFIX + name for name in NAVIGATORS))
ANSWERERS = (
    "spatial+RGB+Q",
    "attention+RGB+Q",
    "attention+PC+RGB+Q",
    "attention+PC+Q",
    "lstm-question-only",
    "nn-question-only",
    "bow-question-only",
)
_ENCODERS = {"PC": "pointnet", "RGB": "resnet"}
_ALIASES = {"forward-only": "fwd", "forward": "fwd"}


def _split_name(name: str) -> list[str]:
    name = name.strip().lower()
    architecture, *inputs = _ALIASES.get(name, name).split("+")
    return [architecture, *sorted(inputs)]


def find_model_name(name: str, choices: Sequence[str]) -> str | None:
    """Return the choice that matches `name`, ignoring letter case and input order, or None."""
    return next((choice for choice in choices if _split_name(choice) == _split_name(name)), None)


def resolve_navigator_name(
    name: str, choices: Sequence[str] = (*BASELINES, *LEARNED_NAVIGATORS)
) -> str:
    """Return the paper's spelling of `name`. Raise ParameterError if it is not in `choices`."""
    if canonical_name := find_model_name(name, choices):
        return canonical_name
    listed_choices = ", ".join(
        choice for choice in choices if not choice.startswith(UNWEIGHTED_PREFIX)
    )
    raise ParameterError(
        f"There is no policy {name!r}. Choose from {listed_choices}; "
        f"the prefix {UNWEIGHTED_PREFIX} on a learned policy disables inflection weighting."
    )


def resolve_answerer_name(name: str) -> str:
    """Return the paper's spelling of `name`. Raise ParameterError if it is not an answerer."""
    if canonical_name := find_model_name(name, ANSWERERS):
        return canonical_name
    raise ParameterError(f"There is no answerer {name!r}. Choose from {', '.join(ANSWERERS)}.")


def get_encoder_names(*names: str) -> tuple[str, ...]:
    """Return the encoders that any of the models in `names` requires."""
    inputs = {part for name in names for part in name.split("+")}
    return tuple(encoder for part, encoder in _ENCODERS.items() if part in inputs)
