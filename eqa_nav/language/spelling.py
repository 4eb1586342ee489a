"""Mends slips of the keyboard without turning one real word into another."""

import re
from collections.abc import Collection

from rapidfuzz.distance import OSA

_DOUBLED = re.compile(r"(.)\1")
_VOWEL = re.compile("[aeiou]")


def _is_slip(typed: str, known: str) -> bool:
    """One letter makes a soda of a sofa and a coaster of a toaster, so short words get less."""
    if typed[0] != known[0] or len(known) < 4:
        return False
    distance = OSA.distance(typed, known, score_cutoff=2)
    if len(known) >= 9:
        return distance <= (2 if len(known) >= 10 else 1)
    if distance > 1:
        return False
    if sorted(typed) == sorted(known) or _DOUBLED.sub(r"\1", typed) == _DOUBLED.sub(r"\1", known):
        return True
    if len(typed) != len(known):
        return min(len(typed), len(known)) >= 6
    return len(known) >= 6 and _VOWEL.sub("a", typed) == _VOWEL.sub("a", known)


def respell(word: str, known: Collection[str]) -> str:
    """Return the known word that was meant, or the word as it is."""
    if word in known or singular(word) in known:
        return word
    return next((other for other in sorted(known) if _is_slip(word, other)), word)


def singular(name: str) -> str:
    """Drop an English plural ending."""
    for plural, ending in (
        ("(?<=[^aeiou])ies", "y"),
        ("lves", "lf"),
        ("(?<=kn)ives", "ife"),
        ("(?<=at)oes", "o"),
        ("people", "person"),
        ("(?<=cloth)es", "es"),
        ("(?<=ch|sh|ss)es|(?<=x)es", ""),
    ):
        changed, count = re.subn(f"(?:{plural})$", ending, name)
        if count:
            return changed
    return re.sub("(?<![sui])s$", "", name)
