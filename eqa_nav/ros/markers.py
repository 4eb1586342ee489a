"""rviz markers for objects and rooms."""

from geometry_msgs.msg import Point, Pose, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from eqa_nav.mapping.scene import Scene

_TARGET_COLOR = ColorRGBA(r=1.0, g=0.3, b=0.1, a=0.6)
_OBJECT_COLOR = ColorRGBA(r=0.3, g=0.7, b=1.0, a=0.25)
_TEXT_COLOR = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_MIN_PROBABILITY = 0.5  # For a target match, an object or a room to be displayed.


def build_scene_markers(scene: Scene, message_header: Header) -> MarkerArray:
    """Build a labeled box for each probable object, and a label for each probable room."""
    markers = [Marker(header=message_header, action=Marker.DELETEALL)]

    def add_marker(
        namespace: str,
        marker_type: int,
        position: tuple[float, ...],
        size_m: tuple[float, ...],
        color: ColorRGBA,
        text: str = "",
    ) -> None:
        pose = Pose(position=Point(x=position[0], y=position[1], z=position[2]))
        scale = Vector3(
            **{axis: max(side_m, 0.02) for axis, side_m in zip("xyz", size_m, strict=True)}
        )
        markers.append(
            Marker(
                header=message_header,
                ns=namespace,
                id=len(markers),
                type=marker_type,
                pose=pose,
                scale=scale,
                color=color,
                text=text,
            )
        )

    for scene_object in scene.objects:
        is_target = scene_object.match > _MIN_PROBABILITY
        if is_target or scene_object.confidence > _MIN_PROBABILITY:
            add_marker(
                "boxes",
                Marker.CUBE,
                scene_object.position,
                scene_object.extent,
                _TARGET_COLOR if is_target else _OBJECT_COLOR,
            )
            label_position = (
                *scene_object.position[:2],
                scene_object.position[2] + scene_object.extent[2] / 2 + 0.1,
            )
            label = f"{scene_object.color} {scene.target if is_target else scene_object.label}"
            add_marker(
                "labels",
                Marker.TEXT_VIEW_FACING,
                label_position,
                (0.0, 0.0, 0.14),
                _TEXT_COLOR,
                label,
            )
    for room in scene.rooms:
        if room.confidence > _MIN_PROBABILITY:
            add_marker(
                "rooms",
                Marker.TEXT_VIEW_FACING,
                (*room.position, 2.4),
                (0.0, 0.0, 0.3),
                _TEXT_COLOR,
                room.kind,
            )
    return MarkerArray(markers=markers)
