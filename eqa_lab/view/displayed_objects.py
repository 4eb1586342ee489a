"""The objects that are worth showing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eqa_nav.mapping.scene import Scene

_WANTED = (255, 110, 50)
_OTHER = (90, 190, 255)
_MOST = 150


@dataclass(frozen=True, eq=False)
class DisplayedObject:
    """A named, axis-aligned box in `map`."""

    name: str
    center: NDArray[np.float64]
    size: NDArray[np.float64]
    color: tuple[int, int, int]


def things_in(scene: Scene) -> list[DisplayedObject]:
    """Return what the job is looking for, in its own words, and then the surest other objects."""
    ranked = []
    for item in scene.objects:
        chance, name = max(zip(item.matches, scene.things, strict=False), default=(0.0, ""))
        box = np.array(item.position), np.array(item.extent)
        if chance > 0.35:
            ranked.append((1 + chance, DisplayedObject(name, *box, _WANTED)))
        elif item.confidence > 0.45:
            ranked.append((item.confidence, DisplayedObject(item.label, *box, _OTHER)))
    return [thing for _, thing in sorted(ranked, key=lambda pair: -pair[0])[:_MOST]]
