"""Question parsing."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eqa_nav.errors import EqaNavError, InputError
from eqa_nav.language.noun_phrases import get_canonical_name
from eqa_nav.language.object_priors import CATEGORY_ALIASES, ROOM_ALIASES
from eqa_nav.language.parser import parse_question


def parse_key_fields(text):
    question = parse_question(text)
    return question.kind, question.target, question.room


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What color is the sofa?", ("color", "sofa", "")),
        ("  what COLOUR is the Couch ??", ("color", "sofa", "")),
        ("What\u2019s the colour of my fridge", ("color", "refrigerator", "")),
        ("whats the color of the refridgerator", ("color", "refrigerator", "")),
        ("Which colour are the curtains?", ("color", "curtain", "")),
        (
            "Can you tell me what color the exercise ball is, please?",
            ("color", "exercise ball", ""),
        ),
        ("what is the sofa's color", ("color", "sofa", "")),
        ("waht colr is teh tabel", ("color", "table", "")),
        ("What color is the soda?", ("color", "soda", "")),
        ("What color is the coaster?", ("color", "coaster", "")),
        ("What color is the office chair?", ("color", "office chair", "")),
        ("What color is the toilet?", ("color", "toilet", "")),
        ("What color is the sofa in the living room?", ("color", "sofa", "living room")),
        ("What color is the living-room sofa?", ("color", "sofa", "living room")),
        ("In the lounge, what colour is the settee?", ("color", "sofa", "living room")),
        ("what color is the chair in the dinning room", ("color", "chair", "dining room")),
        ("what color is the kettle that is in the kitchn", ("color", "kettle", "kitchen")),
        ("What room is the desk located in?", ("location", "desk", "")),
        ("In which room is the TV?", ("location", "television", "")),
        ("Where's the piano?", ("location", "piano", "")),
        ("where can I find a chest of drawers", ("location", "chest of drawers", "")),
        ("Which room has the washing machine?", ("location", "washing machine", "")),
        ("Do you know where the guitar is?", ("location", "guitar", "")),
    ],
)
def test_parser_accepts_spelling_and_phrasing_variants(text, expected):
    assert parse_key_fields(text) == expected


def test_parser_maps_every_alias_to_canonical_name():
    for name, canonical_name in CATEGORY_ALIASES.items():
        assert parse_key_fields(f"What room is the {name} located in?") == (
            "location",
            canonical_name,
            "",
        )
    for name, canonical_name in ROOM_ALIASES.items():
        assert parse_key_fields(f"What color is the vase in the {name}?") == (
            "color",
            "vase",
            canonical_name,
        )


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "empty"),
        (" \n\t", "empty"),
        ("x" * 1001, "1000 characters"),
        ("???", "no words"),
    ],
)
def test_parser_errors_name_cause(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_question(text)


WORD_STRATEGY = st.sampled_from(
    ["what", "color", "is", "the", "in", "room", "sofa", "where", "?", "'s"]
)


@given(st.lists(WORD_STRATEGY | st.text(max_size=6), max_size=12).map(" ".join))
def test_parser_returns_question_or_single_line_error(text):
    try:
        assert parse_question(text).text == text
    except EqaNavError as error:
        assert "\n" not in str(error)


def test_parser_accepts_all_open_eqa_questions(shared):
    for line in (shared / "data/questions/open_eqa.jsonl").read_text().splitlines():
        assert parse_question(json.loads(line)["question"]).kind


def test_parser_extracts_open_eqa_targets(shared):
    rows = (shared / "data/questions/open_eqa.jsonl").read_text().splitlines()
    labels = json.loads((Path(__file__).parent / "data/open_eqa_targets.json").read_text())[
        "targets"
    ]
    correct_count = sum(
        parse_question(json.loads(rows[int(index)])["question"]).target
        in {*names, *map(get_canonical_name, names)}
        for index, names in labels.items()
    )
    print(f"\ntargets: {correct_count} of {len(labels)}")
    assert correct_count >= 85


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Do I have a piano?", {"kind": "exists", "target": "piano"}),
        ("is there a mug on the table", {"kind": "exists", "relation": "on", "others": ("table",)}),
        (
            "How many red chairs are in the dining room?",
            {"kind": "count", "color": "red", "room": "dining room"},
        ),
        ("What's the mug on?", {"kind": "support", "target": "mug"}),
        ("What is to the left of the mirror?", {"kind": "neighbor", "relation": "left of"}),
        ("Did I leave the stove on?", {"kind": "state", "target": "stove"}),
        ("is the fan on or off", {"kind": "state", "options": ("on", "off")}),
        (
            "Is the table made of wood or glass?",
            {"kind": "attribute", "options": ("wood", "glass")},
        ),
        ("Is the mug in the kitchen?", {"kind": "location", "claim": "kitchen"}),
        ("Is the fridge taller than the stove?", {"kind": "compare", "claim": "refrigerator"}),
        (
            "What is closer to the bed, the lamp or the desk?",
            {"target": "lamp", "others": ("desk", "bed")},
        ),
        (
            "What colour is the bed?\r\n(a) Red\r\n(b) Dark green",
            {"options": ("red", "dark green")},
        ),
        (
            "What colour is the bed? Options: red, blue or white",
            {"options": ("red", "blue", "white")},
        ),
        ("Where can I wash my hands?", {"kind": "location", "target": "sink"}),
        ("What color is it?", {"kind": "open", "target": ""}),
    ],
)
def test_parser_extracts_fields_for_each_question_type(text, expected):
    question = vars(parse_question(text))
    assert {name: question[name] for name in expected} == expected
