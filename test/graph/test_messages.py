"""The stages' dataclasses and their ROS messages."""

from dataclasses import is_dataclass
from enum import Enum
from typing import get_type_hints

import pytest

from eqa_nav import job, motion, msg
from eqa_nav.geometry import Pose2D
from eqa_nav.job import Job, JobPhase, JobType
from eqa_nav.language import question
from eqa_nav.ros.codec import decode_message, encode_message
from eqa_nav.tasks import interaction, planner_interface


def list_enum_fields():
    return [
        pytest.param(getattr(msg, name), field_name, hint, id=f"{name}.{field_name}")
        for module in (job, motion, question, interaction, planner_interface)
        for name, value in vars(module).items()
        if is_dataclass(value) and hasattr(msg, name) and value.__module__ == module.__name__
        for field_name, hint in get_type_hints(value).items()
        if isinstance(hint, type) and issubclass(hint, Enum)
    ]


@pytest.mark.parametrize(("message_class", "field_name", "enum_class"), list_enum_fields())
def test_message_constants_equal_enum_members(message_class, field_name, enum_class):
    prefix = f"{field_name.upper()}_"
    constants = {
        name.removeprefix(prefix): getattr(message_class, name)
        for name in dir(message_class)
        if name.startswith(prefix)
    }
    assert constants == {member.name: member.value for member in enum_class}


def test_codec_carries_stamp_in_header():
    value = Job(12.5, "a", JobPhase.SEARCHING, "1 2 0", True, "", JobType.GO, "", Pose2D(1, 2))
    message = encode_message(value)
    assert (message.header.stamp.sec, message.phase) == (12, msg.Job.PHASE_SEARCHING)
    assert decode_message(Job, message) == value
