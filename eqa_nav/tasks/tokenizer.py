"""Converts a conversation to clauses in which objects are type names and numbers are digits.

"Put two remotes on the couch" becomes "put 2 RemoteControl on Sofa". All other tokens are lower
case, so that patterns can distinguish them from type names.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz.distance import OSA

from eqa_nav.tasks.object_types import TYPES_BY_ALIAS

TYPE_PATTERN = r"[A-Z]\w+"
_NUMBERS = {
    word: str(value)
    for value, words in enumerate(
        [
            "zero",
            "one single",
            "two both couple pair",
            *("three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
        ]
    )
    for word in words.split()
} | {"twenty": "20", "fifty": "50", "hundred": "100", "dozen": "12"}
_CANONICAL_FORMS = {
    form: word
    for word, forms in {
        "slice": "slices sliced slicing cut cuts cutting chop chopped piece pieces",
        "cook": "cooked cooking cooks fry fried heat heated bake baked roast microwaved",
        "boil": "boiled boiling boils",
        "toast": "toasts toasted toasting",
        "clean": "cleaned cleaning wash washed washing rinse rinsed rinsing",
        "put": "puit place places placed placing putting puts move moved keep set bring collect "
        "gather gathering collecting return store serve served arrange drop throw add",
        "water": "watered watering",
        "in": "into inside",
        "on": "onto upon ontop omto",
        "sandwich": "sandwiches",
        "salad": "salads",
        "coffee": "coffees espresso cofe caffeine",
        "breakfast": "",
        "": "the my your our please some those these",
    }.items()
    for form in [*forms.split(), word]
}
_PHRASES = {
    separator.join([*words[:-1], last_word]): object_type
    for name, object_type in TYPES_BY_ALIAS.items()
    for words in [name.split()]
    for last_word in (words[-1], words[-1] + ("es" if words[-1][-1] in "hosx" else "s"))
    for separator in (" ", "")
} | {
    "break fast": "breakfast",
    "breakfast table": "DiningTable",
    "breakfast bar": "CounterTop",
    "tomatos": "Tomato",
    "potatos": "Potato",
    "loaves": "Bread",
    "smallhandheld": "SmallHandheldObjects",
}
_VOCABULARY = {word for phrase in _PHRASES for word in phrase.split()} | set(_CANONICAL_FORMS)
# Valid words that are within the correction distance of a vocabulary word.
_PROTECTED_WORDS = (
    "clear later plane plans planet class table stable water waiter right there where three "
    "could would about first thing think great break broad least place plays state store "
    "stone stood still start chain batter better bottom butter coaster roaster poster fruity "
    "match catch watch black block clock close cloth shall shell drawn drink sliver slide "
    "spice since please pleas closer closest closed tower lower power paper pager cards "
    "count center counted corner plant plate whatever mistake taste trash crash flash "
    "remove beside click cleared clearing being showed states wasting spout opens sliding "
    "waiting headed"
)
_NEGATED = re.compile(
    r"\b(?:dont|do not|not making|never|no need to|without|instead of|rather than)\b.*"
)
_MIN_CORRECTED_LENGTH = 5  # Shorter words are neither corrected nor used as corrections.
_LONG_WORD_LENGTH = 8  # From this length, a correction may make two edits instead of one.


@lru_cache(maxsize=4096)
def _correct_spelling(word: str) -> str:
    if len(word) < _MIN_CORRECTED_LENGTH or word in _VOCABULARY or word in _PROTECTED_WORDS.split():
        return word
    max_distance = 2 if len(word) >= _LONG_WORD_LENGTH else 1
    candidates = (
        candidate
        for candidate in _VOCABULARY
        if candidate[:1] == word[0] and len(candidate) >= _MIN_CORRECTED_LENGTH
    )
    distance, best_match = min(
        ((OSA.distance(word, candidate), candidate) for candidate in candidates), default=(9, word)
    )
    return best_match if distance <= max_distance else word


def tokenize_utterance(text: str) -> list[str]:
    """Split `text` into spell-corrected words, replacing each object name with its type."""
    ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    words = [
        _correct_spelling(word) for word in re.findall(r"[a-z]+|\d+", ascii_text.replace("'", ""))
    ]
    result = []
    index = 0
    while index < len(words):
        length = next(
            (
                word_count
                for word_count in (3, 2, 1)
                if " ".join(words[index : index + word_count]) in _PHRASES
            ),
            0,
        )
        word = words[index]
        if length:
            result.append(_PHRASES[" ".join(words[index : index + length])])
        elif form := _CANONICAL_FORMS.get(word, _NUMBERS.get(word, word)):
            result.append(form)
        index += length or 1
    return result


def split_clauses(texts: Iterable[str]) -> list[str]:
    """Return the tokenized sentences of `texts`, with negated instructions removed."""
    parts = (part for text in texts for part in re.split(r"[.!?;\n]+|\bbut\b", text))
    result = []
    for part in parts:
        affirmative_parts = (
            _NEGATED.sub("", " ".join(tokenize_utterance(segment))) for segment in part.split(",")
        )
        if clause := " ".join(" ".join(affirmative_parts).split()):
            result.append(clause)
    return result
