"""A `/tf` buffer, needed because tf2 has no wheels and bags are read without ROS."""

import bisect
from collections import deque
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from eqa_nav.geometry import Transform
from eqa_nav.sensors.timestamps import is_time_reset, stamp_to_seconds

MAX_TF_FRAMES = 512
MAX_TF_SAMPLES = 4000
_MAX_INTERPOLATION_GAP_S = 1.1  # Motion across a longer gap between samples is unknown.
_EXTRAPOLATION_TOLERANCE_S = 0.02  # The first or last sample is valid for this long.

_Sample = tuple[float, tuple[float, ...]]  # (stamp, (x, y, z, qx, qy, qz, qw))


class TransformLookupError(LookupError):
    """The transform is not available, or not yet. The message names the missing link."""


class TransformBuffer:
    """Stores transforms and interpolates them at sensor timestamps."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._static: dict[str, Transform] = {}
        self._samples: dict[str, deque[_Sample]] = {}

    def add_message(self, message: Any, static: bool) -> None:
        """Add the `TFMessage` `message`. A backward jump in time resets the affected link."""
        for link in message.transforms:
            child = link.child_frame_id.lstrip("/")
            stamp = stamp_to_seconds(link.header.stamp)
            translation = link.transform.translation
            rotation = link.transform.rotation
            values = (
                translation.x,
                translation.y,
                translation.z,
                rotation.x,
                rotation.y,
                rotation.z,
                rotation.w,
            )
            is_full = child not in self._parents and len(self._parents) >= MAX_TF_FRAMES
            if is_full or not (np.isfinite(values).all() and any(values[3:])):
                continue
            self._parents[child] = link.header.frame_id.lstrip("/")
            if static:
                self._static[child] = _values_to_transform(values)
                continue
            samples = self._samples.setdefault(child, deque(maxlen=MAX_TF_SAMPLES))
            if samples and is_time_reset(stamp, samples[-1][0]):
                samples.clear()
            if not samples or stamp > samples[-1][0]:
                samples.append((stamp, values))

    def is_dynamic(self, frame: str) -> bool:
        """Return whether the link from `frame` to its parent is from `/tf`, not `/tf_static`."""
        return frame in self._samples

    def get_ancestors(self, frame: str) -> list[str]:
        """Return `frame` and its ancestors up to the root."""
        chain = [frame.lstrip("/")]
        while chain[-1] in self._parents and self._parents[chain[-1]] not in chain:
            chain.append(self._parents[chain[-1]])
        return chain

    def lookup_transform(self, target: str, source: str, stamp: float) -> Transform:
        """Return `target_from_source`, interpolated at `stamp` (seconds)."""
        source_chain = self.get_ancestors(source)
        target_chain = self.get_ancestors(target)
        common_ancestor = next((frame for frame in source_chain if frame in target_chain), None)
        if common_ancestor is None:
            raise TransformLookupError(f"no transform on /tf links {source!r} to {target!r}")
        from_source, from_target = (
            self._compose_chain(chain[: chain.index(common_ancestor)], stamp)
            for chain in (source_chain, target_chain)
        )
        return from_target.compute_inverse() @ from_source

    def _compose_chain(self, frames: list[str], stamp: float) -> Transform:
        result = Transform(np.eye(4))
        for child in frames:
            result = (self._static.get(child) or self._interpolate_link(child, stamp)) @ result
        return result

    def _interpolate_link(self, child: str, stamp: float) -> Transform:
        samples = self._samples[child]
        first_stamp = samples[0][0]
        last_stamp = samples[-1][0]
        if (
            not first_stamp - _EXTRAPOLATION_TOLERANCE_S
            <= stamp
            <= last_stamp + _EXTRAPOLATION_TOLERANCE_S
        ):
            offset_s, side = (
                (stamp - last_stamp, "after the newest")
                if stamp > last_stamp
                else (first_stamp - stamp, "before the oldest")
            )
            raise TransformLookupError(
                f"its stamp is {offset_s:.2f} s {side} transform of {child!r}; "
                "are the clocks synchronized?"
            )
        index = min(
            bisect.bisect_left(samples, stamp, key=lambda sample: sample[0]), len(samples) - 1
        )
        start_stamp, before = samples[max(index - 1, 0)]
        end_stamp, after = samples[index]
        if (
            end_stamp - start_stamp > _MAX_INTERPOLATION_GAP_S
            and start_stamp + _EXTRAPOLATION_TOLERANCE_S
            < stamp
            < end_stamp - _EXTRAPOLATION_TOLERANCE_S
            and before != after
        ):
            raise TransformLookupError(
                f"the transform of {child!r} has a gap of {end_stamp - start_stamp:.1f} s"
            )
        fraction = (
            min((stamp - start_stamp) / (end_stamp - start_stamp), 1.0)
            if end_stamp > start_stamp
            else 1.0
        )
        start_values = np.array(before)
        end_values = np.array(after)
        end_values[3:] *= 1 if start_values[3:] @ end_values[3:] >= 0 else -1
        # Consecutive samples are close, so linear interpolation is sufficient.
        return _values_to_transform(start_values + fraction * (end_values - start_values))


def _values_to_transform(values: Any) -> Transform:
    return Transform.from_parts(values[:3], Rotation.from_quat(values[3:]))
