"""One connected map: its grid, its views, and the object tracks derived from them."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from eqa_nav.camera import DepthFrame, Mount
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.detection_scheduler import DetectionScheduler
from eqa_nav.mapping.object_tracking import ObjectTrack, fuse_detections
from eqa_nav.mapping.obstacle_grid import ObstacleGrid
from eqa_nav.mapping.stored_view import StoredView
from eqa_nav.mapping.surfaces import SurfaceMap
from eqa_nav.perception.detections import extract_detections
from eqa_nav.perception.label_scoring import LabelScorer

MAP_SIZE_M = 80.0  # Side length of the grid, which is centered on the first keyframe.
MAX_STORED_VIEW_COUNT = 1000
_MAX_KEYFRAME_HISTORY_COUNT = 600
_MIN_RETAINED_CONFIDENCE = 0.4  # Above this, an object's best view is never pruned.


@dataclass(eq=False)
class SemanticMap:
    """All poses are in this map's frame. Views are in capture order."""

    grid: ObstacleGrid
    mount: Mount
    surfaces: SurfaceMap = field(default_factory=SurfaceMap)
    views: list[StoredView] = field(default_factory=list)
    tracks: list[ObjectTrack] = field(default_factory=list)
    is_modified: bool = False  # since it was saved
    # The latest keyframes with their base poses, used to merge this map into another.
    keyframe_history: deque[tuple[DepthFrame, Pose2D]] = field(
        default_factory=lambda: deque(maxlen=_MAX_KEYFRAME_HISTORY_COUNT)
    )

    def integrate_keyframe(self, frame: DepthFrame, base: Pose2D) -> None:
        """Integrate a coarse `frame` captured at the pose `base`. Both are in the map frame."""
        self.grid.add_frame(frame, base)
        self.surfaces.add_frame(frame)
        self.is_modified = True

    def add_view(self, view: StoredView, vocabulary: LabelScorer) -> None:
        """Append `view`, and fuse its detections into the tracks."""
        self.views.append(view)
        if len(view.proposals.boxes):
            fuse_detections(
                self.tracks,
                extract_detections(len(self.views) - 1, view.box_lifter, vocabulary),
                view.coarse_frame,
            )

    def rebuild_tracks(self, vocabulary: LabelScorer) -> None:
        """Rebuild the object tracks from the stored views."""
        views = self.views
        self.views = []
        self.tracks = []
        for view in views:
            self.add_view(view, vocabulary)

    def select_retained_views(self, protected_count: int = 0) -> list[StoredView]:
        """Return the views that newer ones do not repeat, and the latest `protected_count`.

        The view count therefore grows with the mapped area, not with time.
        """
        best_view_ids = {
            track.detections[0].view_id
            for track in self.tracks
            if track.label_probabilities.max() > _MIN_RETAINED_CONFIDENCE
        }
        scheduler = DetectionScheduler()
        retained = list[StoredView]()
        for index in reversed(range(len(self.views))):
            lit_frame = self.views[index].select_surfaces(lit=True)
            if (
                index >= len(self.views) - protected_count
                or index in best_view_ids
                or scheduler.adds_coverage(lit_frame)
            ):
                scheduler.record_frame(lit_frame)
                retained.append(self.views[index])
        return retained[: MAX_STORED_VIEW_COUNT * 3 // 4][::-1]

    def apply_transform(self, new_from_old: Pose2D) -> None:
        """Transform the map by `new_from_old`. The caller must then rebuild the tracks."""
        self.grid.apply_transform(new_from_old)
        self.surfaces.apply_transform(new_from_old)
        self.views = [view.transform_pose(new_from_old) for view in self.views]
        self.keyframe_history = deque(
            (
                (frame.transform_pose(new_from_old), new_from_old @ base)
                for frame, base in self.keyframe_history
            ),
            _MAX_KEYFRAME_HISTORY_COUNT,
        )

    def merge_map(
        self, newer: SemanticMap, this_from_newer: Pose2D, vocabulary: LabelScorer
    ) -> None:
        """Merge `newer`, the temporary map that was built before relocalization in this one."""
        self.mount = newer.mount
        self.grid.begin_initial_scan(this_from_newer @ newer.keyframe_history[0][1])
        for frame, base in newer.keyframe_history:
            if self.grid.contains_pose(this_from_newer @ base):
                self.integrate_keyframe(
                    frame.transform_pose(this_from_newer), this_from_newer @ base
                )
        for view in newer.views:
            self.add_view(view.transform_pose(this_from_newer), vocabulary)
