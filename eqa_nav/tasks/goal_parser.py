"""Reads the task, its parameters and hints about where things are from a conversation."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from eqa_nav.errors import EqaNavError, InputError
from eqa_nav.tasks.object_types import get_display_name, get_member_types, is_subtype
from eqa_nav.tasks.planner_interface import DRIVER, Utterance
from eqa_nav.tasks.task import HouseholdTask, TaskName, meets_requirement
from eqa_nav.tasks.tokenizer import TYPE_PATTERN, split_clauses, tokenize_utterance

_FOODS = ("Bread", "Lettuce", "Tomato", "Potato", "Apple", "Egg")
_LANDMARK = re.compile(
    r"\b(?:next to|close to|left of|right of|left to|right to|side of|front of|top of|behind|"
    r"near|near to|by|beside|besides|under|underneath|below|above|between|opposite|remove|"
    rf"where you \w+)(?: (?:a|that|red|green|brown|white|black))? {TYPE_PATTERN}"
)
_CHORES = re.compile(r"\b(?:make|prepare|cook|put|clean|slice|boil|fetch|get|tidy|task|help)\b")
_SEVERAL = r"(?:all|every|another|other|second|more|[2-9]) (?:\w+ )?Mug"
_OFFER = (
    "I can make coffee, toast, a sandwich, a salad or breakfast; slice, cook or boil food; "
    "wash things; water a plant; or put things away."
)


class AmbiguousGoalError(InputError):
    """A conversation that leaves the goal open. The message is the question to ask."""


class _Talk:
    """Some clauses, with the things that only locate others taken out."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.lines = [_LANDMARK.sub("there", clause) for clause in split_clauses(texts)]
        self._text = "\n".join(self.lines)

    def find(self, pattern: str) -> list[str]:
        return re.findall(rf"\b(?:{pattern})\b", self._text, re.MULTILINE)

    def count(self, pattern: str) -> int:
        return len(self.find(pattern))


def parse_task(dialog: Sequence[Utterance]) -> HouseholdTask:
    """Return the goal. Raise AmbiguousGoalError if unclear, InputError if it is invalid."""
    told = _told(dialog)
    for start in reversed(range(1, len(told))):
        if re.search(r"\b(instead|forget (it|that)|changed my mind)\b", told[start], re.IGNORECASE):
            task = _read(_Talk(told[start:]), _Talk([]), changed=True)
            if task is not None:
                return task
    said = [turn.text for turn in dialog if _OFFER not in turn.text]  # The offer orders nothing.
    orders = _Talk(told)
    everything = _Talk(said)
    task = _read(orders, everything) or _read(everything, everything, changed=True)
    if task is not None:
        return task
    raise _question(orders)


def try_parse_task(dialog: Sequence[Utterance]) -> HouseholdTask | None:
    """Return the goal, if there is one that can be read."""
    try:
        return parse_task(dialog)
    except EqaNavError:
        return None


def _told(dialog: Sequence[Utterance]) -> list[str]:
    """Return what the person said, with short answers to the robot's questions made whole."""
    told = []
    opening = ""
    for turn in dialog:
        if turn.speaker != DRIVER:
            told.append(f"{opening} {turn.text}" if len(turn.text.split()) < 6 else turn.text)
        asked = re.fullmatch(r"Where should I (put .*)\?|What should I (\w+)\?", turn.text)
        opening = "" if asked is None else f"{asked[1]} in" if asked[1] else asked[2]
    return told


def parse_location_hints(dialog: Sequence[Utterance]) -> dict[str, tuple[str, ...]]:
    """Return, for each type, the things that it is said to be in, on or near, latest first."""
    hints: dict[str, list[str]] = {}
    subject = ""
    for turn in dialog:
        for clause in split_clauses([turn.text]):
            if re.search(rf"\bput\b.* (?:in|on) (?:\w+ )?{TYPE_PATTERN}", clause):
                continue
            for said, kind in re.findall(rf"((?:[a-z0-9]+ )*)({TYPE_PATTERN})", clause):
                placed = re.search(r"\b(in|on|near|next|by|beside|behind|check|try|from)\b", said)
                if meets_requirement(kind, "move") and not (placed and subject):
                    subject = kind
                elif subject and kind != subject and turn.speaker != DRIVER:
                    hints.setdefault(subject, []).insert(0, kind)
                    if not meets_requirement(kind, "move") and not re.search(
                        f"{kind} (and )?{TYPE_PATTERN}", clause
                    ):
                        break
    return {kind: tuple(dict.fromkeys(places)) for kind, places in hints.items()}


def _read(talk: _Talk, everything: _Talk, changed: bool = False) -> HouseholdTask | None:
    """Try each family of tasks. A `changed` goal must be named outright."""
    foods = [food for food in _FOODS if _is_ingredient(food, talk)]
    coffee = _wants_coffee(talk, bool(foods))
    if changed and not (talk.count("make|prepare|all|water") or coffee):
        return None
    if talk.count("breakfast") or _courses(talk, foods, coffee) > 1:
        return _breakfast(talk, foods, coffee)
    if talk.count("sandwich"):
        return HouseholdTask(TaskName.SANDWICH, _fillings(talk, foods))
    if talk.count("salad"):
        return HouseholdTask(TaskName.SALAD, _salad(talk))
    if talk.count("HousePlant") and talk.count("water|pour") and not (foods or coffee):
        return HouseholdTask(TaskName.WATER_PLANT)
    if boiled := _boiled(talk, foods):
        return HouseholdTask(TaskName.BOIL, (boiled,))
    if "Bread" in foods:
        if {"Lettuce", "Tomato"} & set(foods) and _greens_wanted(talk):
            return HouseholdTask(TaskName.SANDWICH, _fillings(talk, foods))
        if len(talk.lines) == 1 and (many := talk.find(r"([2-9]|\d\d+) (?:slice of )?toast")):
            return HouseholdTask(TaskName.COOKED_SLICES, (many[0], "Bread", "on", "Plate"))
        if talk.count("toast|Toaster") or everything.count("toast") or len(talk.lines) > 2:
            return HouseholdTask(TaskName.TOAST)
    if len({"Lettuce", "Tomato", "Potato"} & set(foods)) > 1 and _greens_wanted(talk):
        return HouseholdTask(TaskName.SALAD, _salad(talk))
    if foods:
        return _slices(talk, everything, max(foods, key=talk.count))
    if coffee:
        return HouseholdTask(TaskName.COFFEE)
    chore = _chore(talk)
    # One mug, washed or only fetched, is for coffee if anyone speaks of coffee or its machine.
    brewing = everything.count("coffee|CoffeeMachine") and not everything.count(_SEVERAL)
    if brewing and len(talk.lines) > 1 and chore in (None, HouseholdTask(TaskName.CLEAN, ("Mug",))):
        return HouseholdTask(TaskName.COFFEE) if everything.count("Mug|Cup|coffee") else chore
    return chore


def _is_ingredient(food: str, talk: _Talk) -> bool:
    if food == "Bread" and talk.count("toast"):
        return True
    verb = "slice|cook" if food != "Egg" else "slice|cook|crack"
    if talk.count(
        rf"(?:{verb})(?: [a-z0-9]+){{0,3}} {food}|{food}(?: [a-z0-9]+){{0,4}} (?:{verb})"
    ):
        return True
    cooking = talk.count("slice|sandwich|salad|breakfast")
    if food == "Bread":  # Alone it would decide the task, so a passing mention is not enough.
        cooking = cooking and (talk.count("Bread") > 1 or not talk.count("Lettuce|Tomato|Potato"))
    return bool(cooking and food in _FOODS[:4] and talk.count(food))


def _greens_wanted(talk: _Talk) -> bool:
    """Tell a second ingredient from something that was only in the way."""
    sure = [
        food
        for food in _FOODS[:4]
        if talk.count(food) > 1
        or talk.count(rf"(?:slice|cook|get|grab|find|take|and|\d) (?:\w+ )?{food}|{food} .*slice")
        or talk.count(rf"^{food}|{food} is")
        or (food == "Bread" and talk.count("toast"))
    ]
    return len(sure) > 1


def _wants_coffee(talk: _Talk, cooking: bool) -> bool:
    if talk.count("coffee|brew|(?:turn|switch) on CoffeeMachine"):
        return True
    brewing = r"(?:put|take|use|turn on|run|start)(?: [a-z]+| Mug| Cup)* CoffeeMachine"
    return bool(talk.count("Mug|Cup") and talk.count(brewing)) and (
        cooking or not talk.count("all Mug|another Mug")
    )


def _courses(talk: _Talk, foods: Sequence[str], coffee: bool) -> int:
    bread = bool(
        ("Bread" in foods and talk.count("toast|slice (?:of )?Bread")) or talk.count("sandwich")
    )
    potato = "Potato" in foods and talk.count(r"(?:slice|cook) (?:\w+ ){0,3}Potato") > 0
    other = bool(talk.count("salad")) or potato or "Apple" in foods
    return coffee + bread + (other or (bool(foods) and not bread))


def _number(talk: _Talk, food: str, default: int = 0, alone: bool = False) -> int:
    """Return how many slices of a food are asked for. `alone`, any count of slices is of it."""
    filler = "(?:(?:more|cook|thin|clean|slice|of|a) )*"
    patterns = [rf"(\d+) {filler}slice {filler}{food}", rf"{food} (?:in|to) (\d+)(?: slice)?$"]
    patterns += [rf"(\d+) {filler}{food} slice"]
    if alone:
        patterns += [rf"(\d+) {filler}slice", r"(?:cook|put|need|just|only|all) ([2-9])"]
    patterns += [rf"(\d+) {filler}{food}", *([r"^([1-9])$"] if alone else [])]
    for group in (patterns[:4], patterns[4:]) if alone else (patterns,):
        if found := [int(n[:6]) for pattern in group for n in talk.find(pattern)]:
            return max(found)
    return default


def _fillings(talk: _Talk, foods: Sequence[str]) -> tuple[str, ...]:
    named = [food for food in ("Lettuce", "Tomato") if food in foods] or ["Lettuce"]
    return tuple(str(_number(talk, f, 1) if f in named else 0) for f in ("Lettuce", "Tomato"))


def _salad(talk: _Talk) -> tuple[str, ...]:
    foods = ("Lettuce", "Tomato", "Potato")
    named = [food for food in foods if talk.count(food)] or foods[:2]
    return tuple(str(_number(talk, food, 1) if food in named else 0) for food in foods)


def _vessel(talk: _Talk) -> str:
    """Choose between plate and bowl by what the food is finally put in."""
    served = talk.find(r"(?:in|on|to) (?:[a-z]+ ){0,2}(Plate|Bowl)")
    scores = Counter(talk.find("Plate|Bowl") + served + served[-1:] * 2)
    scores.update(talk.find(r"clean (?:\w+ )?(Plate|Bowl)") * 2)
    return "Bowl" if scores["Bowl"] > scores["Plate"] else "Plate"


def _slices(talk: _Talk, everything: _Talk, food: str) -> HouseholdTask:
    count = _number(talk, food, alone=True) or _number(everything, food, 1, alone=True)
    if count == 1 and talk.count(r"(?:another|1 more|second) (?:\w+ )?slice"):
        count = 2
    vessel = _vessel(talk if talk.count("Plate|Bowl") else everything)
    heat = talk.count("cook") or (food == "Potato" and len(talk.lines) > 2)
    cooked = heat and (meets_requirement(food, "fry") or talk.count(rf"cook (?:\w+ ){{0,3}}{food}"))
    name = TaskName.COOKED_SLICES if cooked else TaskName.SLICES
    return HouseholdTask(name, (str(count), food, _preposition(vessel), vessel))


def _boiled(talk: _Talk, foods: Sequence[str]) -> str:
    food = max(("Potato", "Egg"), key=talk.count)
    if talk.count("boil") and not talk.count(r"\d (?:cook )?slice|cook a slice|slice of Tomato"):
        named = talk.find(rf"boil (?:a |an |\d )?({TYPE_PATTERN})")
        return food if talk.count(food) else next(iter(named), "")
    simmered = talk.count("Potato") and talk.count("water") and talk.count("Pot|Bowl|cook")
    return food if simmered and not talk.count("slice|Knife") and set(foods) <= {food} else ""


def _breakfast(talk: _Talk, foods: Sequence[str], coffee: bool) -> HouseholdTask:
    greens = {"Lettuce", "Tomato"} & set(foods)
    sandwich = talk.count("sandwich") or ("Bread" in foods and greens and "Potato" not in foods)
    sandwich = sandwich and (talk.count("sandwich") or not talk.count("salad"))
    salad = talk.count("salad") or (greens and not sandwich)
    toast = "Bread" in foods and (not sandwich or talk.count("Plate of toast"))
    potatoes = "Potato" in foods and not salad
    apple = "Apple" in foods
    if not any((coffee, sandwich, salad, toast, potatoes, apple)):
        if len(talk.lines) <= 3:
            raise AmbiguousGoalError(
                "What would you like for breakfast: coffee, toast, a sandwich, a salad?"
            )
        coffee = toast = True

    def times(wanted: object, pattern: str) -> str:
        return str(max(map(int, talk.find(rf"([1-4]) {pattern}")), default=1) if wanted else 0)

    spots = talk.find(r"put (?:\w+ ){1,4}on (?:\w+ )?(CounterTop|DiningTable|SideTable|Tables)")
    spot = spots[-1] if spots else "CounterTop"
    return HouseholdTask(
        TaskName.BREAKFAST,
        (
            times(coffee, "(?:(?:Mug|Cup) (?:of )?)?coffee"),
            times(toast, "Plate of toast"),
            *(str(int(potatoes)), _vessel(talk) if potatoes else "Plate"),
            *(str(int(apple)), _vessel(talk) if apple else "Plate"),
            *(times(sandwich, "sandwich"), *(_fillings(talk, foods) if sandwich else "00")),
            *(times(salad, "salad"), *(_salad(talk) if salad else "000")),
            "DiningTable" if spot == "Tables" else spot,
        ),
    )


def _preposition(kind: str) -> str:
    inside = "Bowl Box Cabinet Drawer Fridge Sink Bathtub GarbageCan Microwave Safe Pot Pan Mug Cup"
    return "in" if kind in (*inside.split(), "LaundryHamper") else "on"


def _chore(talk: _Talk) -> HouseholdTask | None:
    """Read washing or putting away, whichever is the point of the other."""
    washed = talk.find(rf"clean (?:(?:all|of|a|an|dirty|up|out|off|every|\d+) )*({TYPE_PATTERN})")
    washable = [kind for kind in talk.find(TYPE_PATTERN) if meets_requirement(kind, "wash")]
    moves = _moves(talk, talk.lines) or _moves(talk, map(" ".join, pairwise(talk.lines)))
    cleaning = talk.count("clean|dirty") and washable
    away = [(x, y) for x, y in moves if y not in ("Sink", "CounterTop", "CoffeeMachine")]
    if cleaning and not (away and _first(talk, "put") < _first(talk, "clean|dirty")):
        named = [kind for kind in washed if meets_requirement(kind, "wash")] or washable
        kind = named[0]
        if kind == "Dishware" and not talk.count("all (?:of )?Dishware") and "Bowl" not in washable:
            kind = "Plate" if "Plate" in washable else kind
        return HouseholdTask(TaskName.CLEAN, (kind,))
    if moves:
        return _putting(talk, moves)
    return HouseholdTask(TaskName.CLEAN, (washed[0],)) if washed else None


def _first(talk: _Talk, pattern: str) -> int:
    return next((i for i, line in enumerate(talk.lines) if re.search(pattern, line)), 10**6)


def _moves(talk: _Talk, lines: Iterable[str]) -> list[tuple[str, str]]:
    """List what is to be put where. "It" is the first thing that was named."""
    moves = []
    things = [kind for kind in talk.find(TYPE_PATTERN) if meets_requirement(kind, "move")]
    for line in lines:
        verb = re.search(
            r"\b(?:put|(?:needs?|has|have) to (?:be|go)|should go|goes|belongs?)\b", line
        )
        verb = verb or re.search(r"\b(?:all|take|want|like|need)\b(?=.* (?:in|on|to) )", line)
        verb = verb or re.search(r"^(?=.* (?:in|on) (?:a )?(?:1|same|any) )", line)
        if verb is None:
            continue
        rest = re.sub(
            rf"\b(?:from|off|(?:that|which) (?:is|are) \w+) {TYPE_PATTERN}", "", line[verb.end() :]
        )
        goal = re.search(rf"\b(?:in|on|to|at) (?:[a-z0-9]+ ){{0,4}}({TYPE_PATTERN})", rest)
        if goal is None:
            continue
        before = [
            k
            for k in re.findall(TYPE_PATTERN, line[: verb.start()])
            if meets_requirement(k, "move")
        ]
        named = re.findall(TYPE_PATTERN, rest[: goal.start()]) or before or things
        if named and named[0] != goal[1]:
            moves.append((named[0], goal[1]))
    return moves


def _putting(talk: _Talk, moves: list[tuple[str, str]]) -> HouseholdTask:
    possible = [
        (x, y) for x, y in moves if meets_requirement(x, "move") and meets_requirement(y, "hold")
    ] or moves
    told_all = [(x, y) for x, y in possible if talk.count(rf"all (?:\w+ )?{x}.* {y}")]
    x, y = (told_all or possible)[0]
    for general in talk.find(TYPE_PATTERN):
        if is_subtype(x, general) and general != x and general != "Dishware":
            x = general
    if y == "Tables":
        y = next((b for a, b in possible if a == x and b != y and is_subtype(b, y)), y)
    y = "Chairs" if y == "Chair" else y
    one = talk.count(rf"(?:in|on|to) (?:a |any )?(?:1|same) (?:[a-z]+ )?{TYPE_PATTERN}|together")
    anywhere = talk.count(rf"any (?:of )?{TYPE_PATTERN}")
    usual = y in ("Cabinet", "Tables") or x in ("Newspaper", "TissueBox")
    spread = talk.count(rf"all (?:\w+ )?{TYPE_PATTERN}")
    implied = not anywhere and (y in ("Box", "CoffeeTable") or (usual and not spread))
    name = TaskName.PUT_IN_ONE if one or implied else TaskName.PUT_ON
    return HouseholdTask(name, (x, _preposition(y), y))


def _question(talk: _Talk) -> InputError:
    things = [kind for kind in talk.find(TYPE_PATTERN) if get_member_types(kind)]
    for verb in ("slice", "water", "cook"):
        if named := talk.find(rf"{verb} (?:a |an |all )?({TYPE_PATTERN})"):
            return InputError(f"I cannot {verb} the {get_display_name(named[0])}.")
    if things and talk.count("put|tidy") and meets_requirement(things[0], "move"):
        return AmbiguousGoalError(f"Where should I put the {get_display_name(things[0])}?")
    for verb in ("clean", "slice", "boil", "cook"):
        if talk.count(verb):
            return AmbiguousGoalError(f"What should I {verb}?")
    greeting = all(
        set(tokenize_utterance(line)) <= {"hi", "hello", "hey", "robot"} for line in talk.lines
    )
    if greeting or things or any(_CHORES.search(line) for line in talk.lines):
        return AmbiguousGoalError(f"What should I do? {_OFFER}")
    return InputError(f"That is not a household task. {_OFFER}")
