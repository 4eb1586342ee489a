"""Converts each stage dataclass to and from the ROS message with the same name and fields.

An enum travels as a string constant of its message, and `stamp` in the header if there is one.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from std_msgs.msg import Header

from eqa_nav import msg
from eqa_nav.geometry import Pose2D, Transform, Velocity
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.motion import Odometry
from eqa_nav.ros import conversions
from eqa_nav.sensors.timestamps import stamp_to_seconds

_Codec = tuple[Callable[[Any], Any], Callable[[Any], Any]]  # encoder and decoder
_STANDARD_CODECS: dict[Any, _Codec] = {
    Pose2D: (conversions.pose_to_message, conversions.pose_from_message),
    Velocity: (conversions.velocity_to_message, conversions.velocity_from_message),
    Transform: (conversions.transform_to_message, conversions.transform_from_message),
    Costmap: (conversions.costmap_to_message, conversions.costmap_from_message),
    np.ndarray: (conversions.image_to_message, conversions.image_from_message),
}


def get_message_type(value_type: type) -> Any:
    """Return the ROS message class for `value_type`."""
    standard_types = {Costmap: conversions.nav.OccupancyGrid, Odometry: conversions.nav.Odometry}
    return standard_types.get(value_type) or getattr(msg, value_type.__name__)


@cache
def _get_codec(value_type: Any) -> _Codec:
    if get_origin(value_type) is tuple:
        encoder, decoder = _get_codec(get_args(value_type)[0])
        return (
            lambda values: [encoder(value) for value in values],
            lambda messages: tuple(decoder(message) for message in messages),
        )
    # NDArray is a type alias from NumPy 2.5 on.
    if "NDArray" in str(value_type) or get_origin(value_type) is np.ndarray:
        return _STANDARD_CODECS[np.ndarray]
    if value_type in _STANDARD_CODECS:
        return _STANDARD_CODECS[value_type]
    if not (isinstance(value_type, type) and is_dataclass(value_type)):
        return str if issubclass(value_type, str) else value_type, value_type
    type_hints = get_type_hints(value_type)
    message_class = get_message_type(value_type)
    field_codecs = {
        field.name: (conversions.time_to_message, stamp_to_seconds)
        if field.name.endswith("stamp")
        else _get_codec(type_hints[field.name])
        for field in fields(value_type)
    }
    has_header = "header" in message_class.get_fields_and_field_types()

    def encode_fields(value: Any) -> Any:
        values = {name: encode(getattr(value, name)) for name, (encode, _) in field_codecs.items()}
        if has_header:
            values["header"] = Header(stamp=values.pop("stamp"))
        return message_class(**values)

    def decode_fields(message: Any) -> Any:
        return value_type(
            **{
                name: decode(
                    message.header.stamp
                    if has_header and name == "stamp"
                    else getattr(message, name)
                )
                for name, (_, decode) in field_codecs.items()
            }
        )

    return encode_fields, decode_fields


def encode_message(value: object) -> Any:
    """Convert `value` to its ROS message."""
    return _get_codec(type(value))[0](value)  # type: ignore[arg-type]


def decode_message[Value](value_type: type[Value], message: Any) -> Value:
    """Convert `message` to a `value_type`."""
    if value_type is Odometry:
        return conversions.odometry_from_message(message)  # type: ignore[return-value]
    return _get_codec(value_type)[1](message)  # type: ignore[arg-type]
