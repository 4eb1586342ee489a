"""Input features of the next-step model, from a conversation and the steps so far."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from eqa_nav.tasks.goal_parser import try_parse_task
from eqa_nav.tasks.interaction import PlanStep, TaskAction
from eqa_nav.tasks.object_types import OBJECT_TYPES, get_member_types, get_sliced_type
from eqa_nav.tasks.planner_interface import COMMANDER, Utterance
from eqa_nav.tasks.tokenizer import tokenize_utterance

CUE_COUNT = 23
_TYPE_INDICES = {object_type: row for row, object_type in enumerate(OBJECT_TYPES)}
_VERBS = {
    "put",
    "slice",
    "cook",
    "boil",
    "toast",
    "clean",
    "water",
    "coffee",
    "pour",
    "turn",
    "open",
}
# These words end an instruction.
_ACKNOWLEDGEMENTS = {"done", "next", "else", "great", "good", "nice", "finished"}
# Cue column for a mention by its age in utterances. Older mentions use column 5.
_CUE_BY_AGE = (0, 1, 2, 3, 3, 4, 4, 4)
_MAX_LATEST_UTTERANCES = 5  # Utterances that can form the latest instruction.
_MAX_WORD_AGE = 8  # Utterances that contribute word features.
_MAX_RECENT_AGE = 2  # Utterances that contribute bigrams and the first-mention cue.


class DialogFeatures:
    """Features of one conversation. Speakers are omitted because the training rows lack them."""

    def __init__(self, texts: Sequence[str], history: Sequence[PlanStep]) -> None:
        self._history = list(history)
        utterances = [tokenize_utterance(text) for text in reversed(texts)]
        instructions = []
        latest = list[str]()
        is_acknowledged = False
        # Skip small talk, which would inflate the age of an instruction.
        for utterance in utterances:
            if _VERBS & set(utterance) or any(word[0].isupper() for word in utterance):
                instructions.append(utterance)
                latest += (
                    []
                    if is_acknowledged or len(instructions) > _MAX_LATEST_UTTERANCES
                    else utterance
                )
            elif instructions and _ACKNOWLEDGEMENTS & set(utterance):
                is_acknowledged = True
        self._requested_words = {word for word in latest if word[0].isupper() or word in _VERBS}
        self._cues = np.zeros((len(OBJECT_TYPES), CUE_COUNT), np.uint8)
        words = [f"turns {min(len(instructions), 24) // 3}", f"done {min(len(history), 40) // 4}"]
        # The number of steps per utterance varies between people.
        self._step_rate = round(1.5 * math.log2((len(history) + 1) / (len(texts) + 1)))
        self._instruction_size = (
            min(sum(word[0].isupper() or word in _VERBS for word in latest), 9) // 2
        )
        words += [f"last {word}" for utterance in utterances[:1] for word in utterance]
        words += [f"latest {word}" for word in latest]
        for name in self._requested_words:
            self._cues[
                [
                    _TYPE_INDICES[object_type]
                    for object_type in get_member_types(name)
                    + get_member_types(get_sliced_type(name))
                ],
                20,
            ] = 1
        for age, utterance in enumerate(instructions):
            group = _CUE_BY_AGE[age] if age < len(_CUE_BY_AGE) else 5
            words += [f"{min(group, 4)} {word}" for word in utterance if age < _MAX_WORD_AGE]
            words += [
                f"{first}+{second}"
                for first, second in pairwise(utterance)
                if age < _MAX_RECENT_AGE
            ]
            for mention_index, name in enumerate(word for word in utterance if word[0].isupper()):
                object_types = get_member_types(name) + get_member_types(get_sliced_type(name))
                rows = [_TYPE_INDICES[object_type] for object_type in object_types]
                self._cues[rows, group] = 1
                self._cues[rows, 6] |= age < _MAX_RECENT_AGE and not mention_index
        task = try_parse_task([Utterance(COMMANDER, text) for text in texts])
        self._words = [*words, f"task {task and task.name}"]
        for column, name in zip(
            (7, 8), filter(get_member_types, task.params if task else ()), strict=False
        ):
            self._cues[
                [_TYPE_INDICES[object_type] for object_type in get_member_types(name)], column
            ] = 1

    def compute_features(
        self, future: Sequence[PlanStep]
    ) -> tuple[list[str], list[str], NDArray[np.uint8]]:
        """Return word feature names, step feature names, and a (types, CUE_COUNT) cue array."""
        steps = [*self._history, *future]
        cues = self._cues.copy()
        held_type = ""
        last_placed = ""
        active = set[str]()
        for action, object_type in steps:
            if action is TaskAction.PICKUP:
                held_type = object_type
            elif action is TaskAction.PLACE:
                held_type, last_placed = "", held_type
            elif action in (TaskAction.OPEN, TaskAction.TOGGLE_ON):
                active.add(object_type)
            elif action in (TaskAction.CLOSE, TaskAction.TOGGLE_OFF):
                active.discard(object_type)
        cue_types = (
            [last_placed],
            active,
            *([object_type for _, object_type in steps[-offset:][:1]] for offset in (1, 2)),
            *(
                [object_type for action, object_type in segment if action is TaskAction.PICKUP]
                for segment in (self._history, future)
            ),
            *(
                [object_type for action, object_type in segment if action is TaskAction.PLACE]
                for segment in (self._history, future)
            ),
            [object_type for action, object_type in steps if action is TaskAction.SLICE],
            [
                get_sliced_type(object_type)
                for action, object_type in steps
                if action is TaskAction.SLICE
            ],
            [object_type for action, object_type in steps if action is TaskAction.PLACE][-1:],
        )
        for column, object_types in enumerate(cue_types, 9):
            cues[
                [
                    _TYPE_INDICES[object_type]
                    for object_type in object_types
                    if object_type in _TYPE_INDICES
                ],
                column,
            ] = 1
        washed = self._find_types_placed_in(steps, "Sink")
        heated = self._find_types_placed_in(steps, "Toaster", "Microwave", "Pan")
        for column, object_types in ((21, washed), (22, heated)):
            cues[
                [
                    _TYPE_INDICES[object_type]
                    for object_type in object_types
                    if object_type in _TYPE_INDICES
                ],
                column,
            ] = 1
        recent_steps = [f"{action} {object_type}" for action, object_type in steps[::-1][:3]] or [
            "none"
        ]
        step_features = [f"back {offset} {step}" for offset, step in enumerate(recent_steps)]
        step_features += [
            f"held {held_type}",
            f"holding {bool(held_type)}",
            f"held {held_type} after {recent_steps[0]}",
        ]
        step_features += [
            f"put {last_placed}",
            f"step {min(len(future), 10)}",
            f"begun {bool(future)} {bool(held_type)}",
        ]
        step_features += [
            f"pace {self._step_rate}",
            f"size {self._instruction_size} step {min(len(future), 6) // 2}",
        ]
        step_features += [
            f"pair {recent_steps[:2]}",
            *(f"active {object_type}" for object_type in active),
        ]
        history_features = {
            f"was {action} {object_type}" for action, object_type in self._history
        } | {f"now {action} {object_type}" for action, object_type in future}
        handled = {object_type for _, object_type in future}
        remaining_names = [
            name
            for name in self._requested_words
            if get_member_types(name, "move")
            and not handled & {*get_member_types(name), get_sliced_type(name)}
        ]
        step_features += [
            f"left {min(len(remaining_names), 3)} {bool(held_type)}",
            *(f"left {name}" for name in remaining_names),
        ]
        step_features += [
            f"asked {word} held {held_type}" for word in self._requested_words & _VERBS
        ]
        step_features += [f"held {held_type} {held_type in washed} {held_type in heated}"]
        history_features |= {f"washed {object_type}" for object_type in washed} | {
            f"heated {object_type}" for object_type in heated
        }
        return [*self._words, *history_features], step_features, cues

    @staticmethod
    def _find_types_placed_in(steps: Sequence[PlanStep], *receptacle_types: str) -> set[str]:
        return {
            object_type
            for (first_action, object_type), (second_action, receptacle_type) in pairwise(steps)
            if (first_action, second_action) == (TaskAction.PICKUP, TaskAction.PLACE)
            and receptacle_type.startswith(receptacle_types)
        }
