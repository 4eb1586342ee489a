"""Reads a question as people type it."""

import re
from dataclasses import replace

from eqa_nav.errors import InputError
from eqa_nav.language.normalization import normalize_text, split_options
from eqa_nav.language.noun_phrases import (
    COLOR_NAMES,
    NEEDS,
    STATES,
    Phrase,
    extract_noun_phrases,
    get_canonical_name,
    is_a_thing,
)
from eqa_nav.language.object_priors import BUILDING
from eqa_nav.language.question import MAX_QUESTION_LENGTH, Question, QuestionType

_RELATIONS = {
    "left of": r"(?:on|to|at) (?:the )?left(?: hand)?(?: side)? (?:of|to|from)|left of",
    "right of": r"(?:on|to|at) (?:the )?right(?: hand)?(?: side)? (?:of|to|from)|right of",
    "in front of": "in front of",
    "behind": "behind",
    "next to": "next to|beside|near|by|close to|closest to|nearest to|nearest|adjacent to",
    "under": "under|underneath|below|beneath",
    "above": "above|over",
    "on": "on (?:the )?top(?: of)?|on|upon|atop",
    "in": "inside(?: of)?|in(?! between)|within",
}
_RELATION = "|".join(_RELATIONS.values())
_MEASURES = {
    "taller": "taller|tallest",
    "shorter": "shorter|shortest",
    "bigger": "bigger|biggest|larger|largest",
    "smaller": "smaller|smallest",
    "wider": "wider|widest|longer|longest",
    "narrower": "narrower|narrowest",
    "higher": "higher|highest",
    "lower": "(?<=is )lower|lowest|lower than",
    "closer": "closer|nearer|(?<=what is )closest",
    "farther": "farther|further|farthest",
    "same color": "same color",
    "same room": "same room",
    "more": "(?<=there )more",
    "fewer": "(?<=there )(?:fewer|less)",
}
_PLACED = "(?: (?:located|found|kept|placed|sitting|standing|lying|resting|hanging|stored))?"
_NEED = (
    r"\b(?:(?:can|could|should|do|would) (?:i|we|the \w+)|i (?:can|could|need|want|am|feel)|"
    r"how to|something that|something to|anything to|place to|object to)"
    r"\b(?! (?:find|see|have|looking)\b)"
)
_WHERE = r"\b(?:where|what room|what (?:part|area))\b|^(?:find|locate)\b|\blooking for\b"
_THERE = (
    r"^(?:is there|(?:do|does) (?:i|we|you|"
    r"th\w+ (?:house|home|flat|apartment|kitchen|office|hallway|"
    r"\w* ?\w*room)) (?:have|own|see|contain)|(?:can|did) you (?:see|find|spot)|"
    r"have (?:i|we|you) got|any|is (?:a|any))\b"
)
_LOOKS = (
    r"\b(?:material|made (?:out )?(?:of|from)|shape|pattern|texture|brand|written|"
    r"what (?:type|kind|sort)|how (?:big|tall))\b"
)
_VAGUE = (
    r"what(?: (?:object|thing|item|furniture|else)s?)?(?: is| can be| do you see)?(?: there| seen)?"
)
_THIS_ROOM = (
    r"(?:in )?what (?:\w+ of )?room(?: is (?:this|it|we|you)| am i| is)?(?: in)?|"
    r"where (?:am i|is (?:we|you))|what is (?:this|the (?:type|kind) of) room"
)
_COLOR = r"\bwhat (?:is )?(?:the )?(?:\w+ )?color\b(?! pattern)|\bcolor( of| is|$)|^color"
_VACANCY = (
    r"is (?:there )?(?:enough |any |more |some )?"
    r"(?:room|space|anything|something|objects?|things?)\b"
)

_LOOSE_FORMS = (
    QuestionType.OPEN,
    QuestionType.ATTRIBUTE,
    QuestionType.STATE,
    QuestionType.NEIGHBOR,
)


def _named(table: dict[str, str], words: str, form: str) -> str:
    """Return the first key whose pattern is found, once it is put into `form`."""
    return next((k for k, p in table.items() if re.search(form.format(f"(?:{p})"), words)), "")


def _relation_before(phrase: Phrase) -> str:
    return _named(_RELATIONS, phrase.before, r"(?:^| ){}(?: (?:the|a|this|that|any))?$")


def _about(text: str, kind: QuestionType, named: list[Phrase]) -> Question:
    """Ask about the first thing. The room and the thing that follow say which one is meant."""
    things = [p for p in named if p.name]
    if kind in _LOOSE_FORMS:  # In a free sentence, an unknown word is more often no thing at all.
        things = [p for p in things if is_a_thing(p.name)] or [
            p for p in things if p.before.endswith("the")
        ]
    asked_about = things[:1] if things and not _relation_before(things[0]) else []
    things = [p for p in things if p.name not in BUILDING or p in asked_about] or things
    room = next((p.room for p in [*things[:1], *named] if p.room), "")
    if not things:
        return Question(text, QuestionType.OPEN, room=room)
    relation = _relation_before(things[1]) if len(things) > 1 else ""
    others = (things[1].name,) if relation else ()
    return Question(text, kind, things[0].name, room, things[0].color, relation, others)


def _comparison(text: str, words: str, options: tuple[str, ...]) -> Question | None:
    measure = _named(_MEASURES, words, r"\b{}\b")
    stated = [p.name for p in extract_noun_phrases(words) if p.name]
    offered = [
        p.name
        for option in options
        for p in extract_noun_phrases(normalize_text(option))[:1]
        if p.name
    ]
    either = bool(offered) or " or " in words
    if measure in ("closer", "farther"):  # The reference comes last.
        reference = next(
            (p for p in extract_noun_phrases(words) if re.search(r"\b(to|from)( the)?$", p.before)),
            None,
        )
        if words.startswith("is ") and either and reference and stated[1:-1] == [reference.name]:
            reference = next(
                p for p in extract_noun_phrases(words) if p.name
            )  # Is A closer to B or C?
        rivals = offered or [name for name in stated if not reference or name != reference.name]
        names = [*rivals, reference.name] if reference and len(rivals) == 2 else []
    else:
        names = offered or stated
        names = (
            names if len(names) == 2 and (either or re.search(r"\b(than|same)\b", words)) else []
        )
    if not measure or len(set(names)) < 2:
        return None
    claim = "" if either and not measure.startswith("same") else names[0]
    return Question(
        text, QuestionType.COMPARE, names[0], "", "", measure, tuple(names[1:]), claim, options
    )


def _either(words: str) -> tuple[str, ...]:
    """Read "... open or closed" and "... made of wood or glass"."""
    match = re.search(
        r"(\w+) or (?:(?:a|the|turned|switched) )?(?!not\b)(\w+(?: \w+)?)(?: ,|$)", words
    )
    return match.groups() if match else ()


def _predication(text: str, words: str, named: list[Phrase]) -> Question:
    """Read "Is the thing ...?" by what is said of the thing."""
    first = next((p for p in named if p.name), None)
    if first is None:
        return _about(text, QuestionType.OPEN, named)
    said = named[-1].after.split(" ,")[0].split()
    rest = named[named.index(first) + 1 :]
    subject = replace(_about(text, QuestionType.STATE, named), options=_either(words))
    if said and said[-1] in COLOR_NAMES:
        return replace(
            subject, kind=QuestionType.COLOR, claim="" if subject.options else COLOR_NAMES[said[-1]]
        )
    opening = first.after.split()[:1]
    if (STATES - {"on"}).intersection(opening) and "of" not in first.after.split()[1:2]:
        return replace(subject, relation="", others=())
    if STATES.intersection(said) and "of" not in said:
        return subject
    if rest and not said:
        alone = _about(text, QuestionType.LOCATION, [first])
        relation = _relation_before(rest[0])
        places = tuple(p.name or p.room for p in rest)
        either = len(rest) > 1 and rest[1].before.startswith("or")
        alone = replace(alone, options=places) if either else replace(alone, claim=places[0])
        if relation == "in" and not rest[0].name:
            return alone
        if relation == "on":
            return replace(alone, kind=QuestionType.SUPPORT)
        if relation and rest[0].name:
            return replace(subject, kind=QuestionType.EXISTS, options=())
    if not said and not rest and " " in first.name and not is_a_thing(first.name):
        subject = replace(
            subject, target=get_canonical_name(first.name.rpartition(" ")[0])
        )  # "bottle transparent"
    return replace(subject, kind=QuestionType.ATTRIBUTE)


def _what(text: str, words: str, named: list[Phrase]) -> Question:
    """Read the questions that begin with "what", other than of colour and room."""
    if re.fullmatch(r"what (?:is|does) the .+ (?:on|in|on top of)|on what .*|what holds .*", words):
        return _about(text, QuestionType.SUPPORT, named)
    if match := re.match(rf"{_VAGUE}{_PLACED}(?: right| directly| just)? ({_RELATION}) ", words):
        subject = _about(text, QuestionType.NEIGHBOR, named)
        if named and subject.target == named[0].name:
            return replace(subject, relation=_named(_RELATIONS, match[1], "^{}$"), others=())
    if match := re.fullmatch(r"what is the .+ (next to|beside|near|under|above|behind)", words):
        relation = {"under": "above", "above": "under", "behind": "in front of"}.get(match[1])
        return replace(
            _about(text, QuestionType.NEIGHBOR, named), relation=relation or "next to", others=()
        )
    asks_for_first = (
        named and named[0].before == "what" and any(is_a_thing(p.name) for p in named[1:])
    )
    return _about(text, QuestionType.ATTRIBUTE, named[1:] if asks_for_first else named)


def _need(text: str, words: str, named: list[Phrase]) -> Question | None:
    """Look for what would serve, as a sink does for "Where can I wash my hands?"."""
    need = next((thing for pattern, thing in NEEDS.items() if re.search(pattern, words)), "")
    room = next((p.room for p in named if p.room and p.before.endswith("the")), "")
    return (
        Question(text, QuestionType.LOCATION if "where" in words else QuestionType.OPEN, need, room)
        if need
        else None
    )


def _interpret(text: str, words: str) -> Question:
    named = extract_noun_phrases(words)
    if re.fullmatch(_THIS_ROOM, words):
        return Question(text, QuestionType.ROOM)
    if re.search(r"\b(?:how many|number of)\b|^count\b", words):
        return _about(text, QuestionType.COUNT, named)
    if re.search(_COLOR, words):
        return _about(text, QuestionType.COLOR, named)
    choosing = named and named[0].before == "what" and named[0].after.startswith("should")
    if (
        re.search(_NEED, words)
        and not choosing
        and not re.search(r"\bwhere (?:do|did) i (?:keep|put|leave)\b", words)
    ):
        stated = [
            p
            for p in named
            if is_a_thing(p.name) and p.name not in BUILDING and _relation_before(p)
        ]
        open_ended = not stated or re.search(
            r"\bwhat (?:can|should) i use\b|\bwhere should i\b", words
        )
        return (open_ended and _need(text, words, named)) or _about(
            text, QuestionType.OPEN, stated or named
        )
    if re.search(_LOOKS, words) and not words.startswith(("is ", "where ")):
        return _about(text, QuestionType.ATTRIBUTE, named)
    if re.match(_VACANCY, words):
        return _about(text, QuestionType.STATE, named)
    if re.search(_THERE, words):
        return _about(text, QuestionType.EXISTS, named)
    if re.search(_WHERE, words):
        return _about(text, QuestionType.LOCATION, named)
    if words.startswith("is "):
        return _predication(text, words, named)
    if re.match("(?:on )?what ", words):
        vague = not any(is_a_thing(p.name) for p in named)
        return (vague and _need(text, words, named)) or _what(text, words, named)
    if not any(is_a_thing(p.name) for p in named) and (need := _need(text, words, named)):
        return need
    left = re.search(r"\b(?:leave|left|turn|switch|close|shut|lock|been)\b", words)
    return _about(text, QuestionType.STATE if left else QuestionType.OPEN, named)


def parse_question(text: str) -> Question:
    """Work out what to look for and what to say about it. Only what is no question is refused."""
    if len(text) > MAX_QUESTION_LENGTH:
        raise InputError(f"The question is over {MAX_QUESTION_LENGTH} characters long.")
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError("The question is not UTF-8 text.")
    if not re.search(r"[^\W\d_]", text):
        problem = "has no words" if text.strip() else "is empty"
        raise InputError(f'The question {problem}. Try "What color is the sofa?"')
    stem, options = split_options(text)
    words = normalize_text(stem)
    question = _comparison(text, words, options) or _interpret(text, words)
    if question.target in BUILDING:
        question = Question(text, QuestionType.OPEN, question.target, question.room)
    if question.kind is QuestionType.LOCATION and any(
        p.name for o in options for p in extract_noun_phrases(o)
    ):
        question = replace(
            question, kind=QuestionType.SUPPORT if "room" not in words else question.kind
        )
    return replace(question, options=options or question.options)
