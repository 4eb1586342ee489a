"""Finds the things and rooms that a sentence names, known or not, from the words between them."""

import re
from dataclasses import dataclass
from importlib.resources import files

import yaml

from eqa_nav.language.object_priors import BUILDING, CATEGORY_ALIASES, ROOM_ALIASES
from eqa_nav.language.spelling import singular

_TABLE = yaml.safe_load(files(__package__).joinpath("words.yaml").read_text("utf-8"))
_BREAKS = {*_TABLE["grammar"].split(), *_TABLE["verbs"].split()}
_ADJECTIVES, _VAGUE, _NOUNS = (set(_TABLE[key].split()) for key in ("adjectives", "vague", "nouns"))
_HEADS = {*_TABLE["things"].split(), *(name.split()[-1] for name in CATEGORY_ALIASES), *BUILDING}
STATES: set[str] = {word for group in _TABLE["states"] for word in group}
COLOR_NAMES = {n: color for color, also in _TABLE["colors"].items() for n in [color, *also]}
NEEDS: dict[str, str] = _TABLE["needs"]
_STOREY = r"\b(what|same|top|bottom|ground|first|second|above|below)$"
_BEFORE_A_VERB = {"i", "you", "we", "to", "they"}
_MAX_NAME_WORDS = 4


@dataclass(frozen=True)
class Phrase:
    """Something that a sentence names."""

    name: str  # under its usual name where it has one; "" for a room
    room: str  # the kind of room that it is, or that is part of it as in "kitchen sink"
    color: str  # that it is said to have, or ""
    before: str  # the words since the previous phrase
    after: str  # the rest of the sentence


def get_canonical_name(name: str) -> str:
    """Return the name under which the robot knows a thing, or else its singular."""
    return CATEGORY_ALIASES.get(name) or CATEGORY_ALIASES.get(singular(name), singular(name))


def is_a_thing(name: str) -> bool:
    """Tell whether a name ends in a word for something that homes hold."""
    return singular(name.rpartition(" ")[2]) in _HEADS or name in CATEGORY_ALIASES


def _known(name: str) -> bool:
    return any(n in CATEGORY_ALIASES or n in ROOM_ALIASES for n in (name, singular(name)))


def _tokens(sentence: str) -> list[str]:
    """Split into words, keeping a known name such as "chest of drawers" in one piece."""
    words = sentence.split()
    tokens = []
    while words:
        count = next((n for n in (3, 2) if len(words) >= n and _known(" ".join(words[:n]))), 1)
        tokens.append(" ".join(words[:count]))
        del words[:count]
    return tokens


def _is_predicate(word: str) -> bool:
    verbal = re.fullmatch(r"\w{2,}(ing|ed|ly)", word) and word not in _NOUNS
    return not is_a_thing(word) and bool(
        verbal or word in STATES or word in _ADJECTIVES or word in COLOR_NAMES
    )


def _runs(tokens: list[str]) -> list[tuple[int, int]]:
    """Return the spans between grammar and verbs, less what is said of the thing at their end."""
    spans = []
    start = 0
    for index, token in enumerate([*tokens, ","]):
        previous = tokens[index - 1] if index else ""
        verb = previous in _BEFORE_A_VERB and not (previous == "to" and _known(token))
        noun = token == "can" and start < index and tokens[start - 1] in ("the", "a")
        if (token in _BREAKS or verb or token.isdigit()) and not noun:
            end = index
            while end > start and _is_predicate(tokens[end - 1]):
                end -= 1
            if tokens[start - 1 : index] in (["the", "orange"], ["a", "orange"]):
                end = index
            if end > start:
                spans.append((start, end))
            start = index + 1
    return spans


def _read(words: list[str], before: str) -> tuple[str, str, str]:
    """Return the name, room and colour in a span's words."""
    color = ""
    room = ""
    stated = words
    while len(words) > 1:
        if _known(" ".join(words)):
            break
        if words[0] in COLOR_NAMES:
            color = COLOR_NAMES[words[0]]
        elif words[0] in ROOM_ALIASES and words[0] not in CATEGORY_ALIASES:
            room = ROOM_ALIASES[words[0]]
        elif words[0] not in _ADJECTIVES and not (words[0] == "light" and words[1] in COLOR_NAMES):
            break
        words = words[1:]
    if len(words) > 1 and is_a_thing(words[-2]) and words[-1] in _VAGUE - _HEADS:
        words = words[:-1]
    if len(words) > 2 and is_a_thing(words[-1]) and not _known(" ".join(words)):
        words = words[-2:]
    if words[-1] == "floor" and re.search(_STOREY, " ".join([before, *stated[:-1]])):
        return "", "", ""
    name = " ".join(words[-1 if singular(words[-1]) in BUILDING else -_MAX_NAME_WORDS :])
    is_room = singular(name) in ROOM_ALIASES
    if is_room and (name not in CATEGORY_ALIASES or re.search(r"\bin the$", before)):
        return "", ROOM_ALIASES[singular(name)], ""
    vague = singular(words[-1]) in _VAGUE and (len(words) == 1 or not is_a_thing(name))
    return "" if vague else get_canonical_name(name), room, color


def extract_noun_phrases(sentence: str) -> list[Phrase]:
    """List what a `plain` sentence names, in order. Vague nouns such as "object" are left out."""
    tokens = _tokens(sentence)
    found = []
    last = 0
    for start, end in _runs(tokens):
        before = " ".join(tokens[last:start])
        name, room, color = _read(tokens[start:end], before)
        if name or room:
            found.append(Phrase(name, room, color, before, " ".join(tokens[end:])))
            last = end
    return found
