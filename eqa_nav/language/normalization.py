"""Turns what people type into plain words, and takes any options off its end."""

import re
import unicodedata

from eqa_nav.language.object_priors import CATEGORY_ALIASES, ROOM_ALIASES
from eqa_nav.language.spelling import respell

_REWRITES = (
    (r"\b(what|where|there|who)'?s\b", r"\1 is"),
    (r"\b(is|are)n'?t\b", r"\1"),
    (r"\bi'm\b", "i am"),
    (r"'s\b|'", ""),
    (r"[,;:.?!]+", " , "),
    (r"[^\w,]+|_", " "),
    (r"\b(colou?r(s|ed)?|colr|coler|collor|clor)\b", "color"),
    (r"\b(which|wat|wht|wich|whta)\b", "what"),
    (r"\b(are|was|were)\b", "is"),
    (r"\b(teh|my|our|your|his|her|their)\b", "the"),
    (r"\ban\b", "a"),
    (r"\bdinning\b", "dining"),
    (r"\bgrey\b", "gray"),
    (r"\binfront\b", "in front"),
    (r"\b(please|pls|thanks|thank you|currently|still|(right )?now)\b", ""),
    (r"\s+", " "),
    (r"^[ ,]*((hey|hi|hello|ok|okay|robot)\b[ ,]*)*", ""),
    (
        r"^((can|could|would|will|do) you )?(go (and )?)?"
        r"(tell me|know|check|find out|see(?= (if|wh))) ",
        "",
    ),
    (r"^(if|whether) (there|.+?) is\b", r"is \2"),
    (r" (anywhere )?(of|in) (the|this) (house|home|flat|apartment|scene)\b(?! office| gym)", ""),
    (r"( ,)+", " ,"),
)
_WORDS = {
    *(word for name in [*CATEGORY_ALIASES, *ROOM_ALIASES] for word in name.split()),
    *("what", "where", "which", "color", "colour", "room", "located", "many", "material"),
}
_MARK = re.compile(r"(?:^|(?<=[\s?:;,]))(?:\(?([a-z1-9])\)|([a-z1-9])[.:](?=\s))", re.IGNORECASE)
_LISTED = re.compile(r"(.+?)\W*\b(?:options|choices|choose from|pick one)\b:?(.+)", re.I | re.S)
_OFFERED = re.compile(r"(.*\b(?:what|which|where|how)\b.+?)[?:,]\s*(\w.*\bor\b.+)", re.I | re.S)
_MAX_OPTION_WORDS = 4  # where nothing but "or" marks them as options


def normalize_text(text: str) -> str:
    """Return lower-case words and commas, with slips mended and courtesies dropped."""
    words = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    words = re.sub(r"[^\W\d_]+", lambda word: respell(word[0], _WORDS), words)
    for pattern, replacement in _REWRITES:
        words = re.sub(pattern, replacement, words)
    return words.strip(" ,")


def _options(parts: list[str]) -> tuple[str, ...]:
    tidy = (
        re.sub(r"\s+or$", "", " ".join(p.casefold().split())).strip(" ,;.?'\"[]") for p in parts
    )
    return tuple(dict.fromkeys(filter(None, tidy)))


def split_options(text: str) -> tuple[str, tuple[str, ...]]:
    """Return the question, and its options: "A) red B) blue", "Options: ..." or ", red or blue"."""
    marks = list(_MARK.finditer(text))
    letters = "".join(mark[1] or mark[2] for mark in marks).lower()
    if len(marks) > 1 and marks[0].start() and letters in "abcdefghij 123456789":
        ends = [*(mark.start() for mark in marks[1:]), len(text)]
        stem = re.sub(r"(?i)\b(options|choices)\W*$", "", text[: marks[0].start()])
        return stem.strip(), _options([text[m.end() : e] for m, e in zip(marks, ends, strict=True)])
    for form in (_LISTED, _OFFERED):
        if match := form.fullmatch(text.strip()):
            options = _options(re.split(r"[,;/|\n]|\bor\b", match[2]))
            short = all(len(option.split()) <= _MAX_OPTION_WORDS for option in options)
            if len(options) > 1 and (short or form is _LISTED):
                return f"{match[1]}?", options
    return text.strip(), ()
