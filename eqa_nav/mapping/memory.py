"""The robot's map of the home, and its localization in that map.

While it is not localized, at the start of a later run or after being carried, it builds a temporary
map, and the home map is neither used nor written. The two are merged once relocalization succeeds.
"""

from pathlib import Path

from eqa_nav.camera import DepthFrame, Frame
from eqa_nav.geometry import Pose2D
from eqa_nav.job import DetectionTargets
from eqa_nav.mapping.detection_scheduler import DetectionScheduler
from eqa_nav.mapping.drift_correction import DriftCorrector
from eqa_nav.mapping.map_registration import relocalize_frames
from eqa_nav.mapping.map_storage import MapStore
from eqa_nav.mapping.observation_coverage import ObservationCoverage
from eqa_nav.mapping.obstacle_grid import ObstacleGrid
from eqa_nav.mapping.pose_verification import measure_map_agreement
from eqa_nav.mapping.room_classification import list_rooms
from eqa_nav.mapping.room_segmentation import RoomSegmenter
from eqa_nav.mapping.scene import Scene
from eqa_nav.mapping.scene_objects import build_scene_objects
from eqa_nav.mapping.semantic_map import MAP_SIZE_M, MAX_STORED_VIEW_COUNT, SemanticMap
from eqa_nav.mapping.stored_view import StoredView
from eqa_nav.perception.classifier_head import select_classifier_head
from eqa_nav.perception.detector import Detector
from eqa_nav.perception.keyframes import LazyKeyframe
from eqa_nav.perception.label_scoring import LabelScorer
from eqa_nav.robot import Robot
from eqa_nav.settings import DetectorParameters, MemoryParameters, Settings

_MAX_ODOMETRY_JUMP_M = 2.0  # Between consecutive keyframes, which are 0.5 m apart.
_CONFLICT_FRACTION = 0.5  # A keyframe conflicts with the map above this fraction of its points.
_MIN_POINT_COUNT = 60  # Points needed to count a keyframe as conflicting or as consistent.
_LOST_CONFLICT_COUNT = 3  # Conflicting keyframes, with no consistent one between them.
_FIRST_RELOCALIZATION_KEYFRAME_COUNT = 12  # Most of a full rotation.
_MIN_RETRY_KEYFRAME_COUNT = 4  # Minimum interval between relocalization attempts.
_RETRY_BACKOFF_DIVISOR = 6  # The interval grows as the keyframe count divided by this.


class SceneMemory:
    """Builds scenes from keyframes. If it has a storage directory, `close` it after use."""

    def __init__(self, settings: Settings, detector: Detector) -> None:
        self._robot = settings[Robot]
        self._parameters = settings[MemoryParameters]
        self._detector = detector
        self._head = select_classifier_head(settings[DetectorParameters])
        self._vocabulary = LabelScorer(detector, self._head, DetectionTargets())
        directory = self._parameters.memory
        detector_model = settings[DetectorParameters].detector_model
        self._store = (
            MapStore(Path(directory).expanduser(), detector_model, self._robot)
            if directory
            else None
        )
        self._home_map = self._store.load_map() if self._store else None
        self._room_segmenter = RoomSegmenter(self._robot)
        self._uses_slam = False
        self._job_id = ""
        self._stamp = 0.0
        self._epoch = 0
        self.reset_localization()

    def reset_localization(self) -> None:
        """Reset to the state of a new run, in which odometry is unrelated to the home map."""
        self._active_map: SemanticMap | None = None
        self._drift_corrector = DriftCorrector(Pose2D(), Pose2D())
        self._map_from_odom = Pose2D()
        self._pending_keyframes: list[tuple[DepthFrame, Pose2D]] = []
        self._conflict_count = 0
        self._previous_base: Pose2D | None = None  # the previous keyframe's base, in odom
        self._keyframe_count = 0
        self._next_relocalization_count = _FIRST_RELOCALIZATION_KEYFRAME_COUNT
        self._epoch = self._epoch + 1
        self._reset_coverage()

    def activate_stored_map(self) -> None:
        """Treat all stored views as the current job's, to answer from the map without a robot."""
        if self._home_map is not None:
            self._active_map = self._home_map
            self._job_view_count = len(self._home_map.views)
            self._start_epoch(self._home_map)

    def _reset_coverage(self) -> None:
        """Mark everything as unobserved, so that changes are detected."""
        self._detection_scheduler = DetectionScheduler()
        self._coverage = ObservationCoverage()
        self._job_view_count = 0

    def get_view(self, index: int) -> Frame | None:
        """Return the stored view with id `index` in the latest scene, or None if out of range."""
        views = self._active_map.views if self._active_map else []
        return views[index].decode_frame() if 0 <= index < len(views) else None

    def set_detection_targets(self, job_id: str, detection_targets: DetectionTargets) -> None:
        """Score the stored views and all later ones against a job's `detection_targets`."""
        self._job_id = job_id
        self._vocabulary = LabelScorer(self._detector, self._head, detection_targets)
        # A recording is processed once for all questions.
        if not self._parameters.thorough:
            self._reset_coverage()
        if self._active_map is not None:
            self._prune_and_rebuild_map(self._active_map)

    def _prune_and_rebuild_map(self, semantic_map: SemanticMap) -> None:
        semantic_map.views = semantic_map.select_retained_views(
            protected_count=self._job_view_count
        )
        self._job_view_count = min(self._job_view_count, len(semantic_map.views))
        semantic_map.rebuild_tracks(self._vocabulary)

    def apply_slam_pose(self, map_from_odom: Pose2D) -> None:
        """Use `map_from_odom` from an external SLAM. The first call transforms the existing map."""
        if not self._uses_slam and self._active_map is not None:
            self._active_map.apply_transform(map_from_odom @ self._map_from_odom.inverse())
            self._active_map.rebuild_tracks(self._vocabulary)
            self._start_epoch(self._active_map)
        self._map_from_odom = map_from_odom
        self._uses_slam = True

    def _start_epoch(self, semantic_map: SemanticMap) -> None:
        job_view_count = self._job_view_count
        self._epoch = self._epoch + 1
        self._reset_coverage()
        for view in semantic_map.views[len(semantic_map.views) - job_view_count :]:
            self._record_job_view(view)

    def _record_job_view(self, view: StoredView) -> None:
        self._detection_scheduler.record_frame(view.coarse_frame)
        self._coverage.record_view(view)
        self._job_view_count += 1

    def add_keyframe(self, keyframe: LazyKeyframe) -> None:
        """Integrate `keyframe`, and run the detector on it if it shows novel surfaces."""
        self._stamp = keyframe.depth.stamp
        odom_from_base = keyframe.odom_from_base
        semantic_map = self._active_map
        corrects_drift = self._parameters.correct_drift and not self._uses_slam
        has_jumped = (
            self._previous_base is not None
            and self._previous_base.distance_to(odom_from_base) > _MAX_ODOMETRY_JUMP_M
        )
        if corrects_drift and has_jumped and not self._parameters.thorough:
            self.reset_localization()
            semantic_map = None
        self._previous_base = odom_from_base
        if semantic_map is not None and not semantic_map.grid.contains_pose(
            self._map_from_odom @ odom_from_base
        ):
            return
        if corrects_drift and semantic_map is not None:
            self._map_from_odom = self._drift_corrector.register_frame(
                keyframe.depth, odom_from_base, semantic_map.surfaces
            )
        frame = keyframe.depth.transform_pose(self._map_from_odom)
        base = self._map_from_odom @ odom_from_base
        mount = frame.compute_mount(base, self._robot.blind_radius)
        if semantic_map is None:
            semantic_map = self._active_map = SemanticMap(
                ObstacleGrid(self._robot, MAP_SIZE_M, base), mount
            )
            self._home_map = self._home_map or semantic_map
            self._drift_corrector = DriftCorrector(odom_from_base, self._map_from_odom)
        elif corrects_drift and self._is_pose_uncertain(semantic_map, frame):
            self._pending_keyframes.append((frame, base))
            if self._conflict_count == _LOST_CONFLICT_COUNT:
                self.reset_localization()
                self.add_keyframe(keyframe)
            return
        semantic_map.mount = mount
        self._keyframe_count = self._keyframe_count + 1
        # The pose is confirmed, so any conflicts were changes in the home.
        for pending in (*self._pending_keyframes, (frame, base)):
            semantic_map.integrate_keyframe(*pending)
            if semantic_map is not self._home_map:
                semantic_map.keyframe_history.append(pending)
        self._pending_keyframes = []
        self._conflict_count = 0
        needs_detection = (
            keyframe.at_rest
            or self._parameters.thorough
            or self._detection_scheduler.is_novel(frame)
        )
        if needs_detection and self._vocabulary.detection_targets.detect:
            self._detect_objects(
                semantic_map, keyframe.get_full_frame().transform_pose(self._map_from_odom)
            )
        is_relocalization_due = self._keyframe_count >= self._next_relocalization_count or (
            keyframe.at_rest and self._keyframe_count > _FIRST_RELOCALIZATION_KEYFRAME_COUNT // 2
        )
        if (
            self._home_map is not None
            and semantic_map is not self._home_map
            and is_relocalization_due
        ):
            self._try_relocalization(self._home_map, semantic_map)

    def _is_pose_uncertain(self, semantic_map: SemanticMap, frame: DepthFrame) -> bool:
        """Count a conflict with the map; only a clearly consistent `frame` ends the uncertainty."""
        agreement = measure_map_agreement(semantic_map.grid, [frame])
        evaluated_count = agreement.agreeing_count + agreement.conflicting_count
        if agreement.conflicting_count > max(
            _CONFLICT_FRACTION * evaluated_count, _MIN_POINT_COUNT
        ):
            self._conflict_count += 1
        is_consistent = agreement.agreeing_count > _MIN_POINT_COUNT and agreement.has_few_conflicts
        return (
            bool(self._conflict_count)
            and not is_consistent
            and len(self._pending_keyframes) < _FIRST_RELOCALIZATION_KEYFRAME_COUNT
        )

    def _detect_objects(self, semantic_map: SemanticMap, frame: Frame) -> None:
        if len(semantic_map.views) >= MAX_STORED_VIEW_COUNT:
            semantic_map.views = semantic_map.select_retained_views()
            semantic_map.rebuild_tracks(self._vocabulary)  # The view ids have changed.
            self._prune_and_rebuild_map(semantic_map)
        semantic_map.add_view(StoredView.from_frame(frame, self._detector), self._vocabulary)
        self._record_job_view(semantic_map.views[-1])

    def _try_relocalization(self, home_map: SemanticMap, temporary_map: SemanticMap) -> None:
        self._next_relocalization_count = self._keyframe_count + max(
            _MIN_RETRY_KEYFRAME_COUNT, self._keyframe_count // _RETRY_BACKOFF_DIVISOR
        )
        home_from_temporary = relocalize_frames(
            home_map.grid,
            home_map.surfaces.points,
            [frame for frame, _ in temporary_map.keyframe_history],
        )
        if home_from_temporary is None:
            return
        # The SLAM frame is fixed, so the home map is transformed.
        if self._uses_slam:
            home_map.apply_transform(home_from_temporary.inverse())
            home_from_temporary = Pose2D()
        home_map.rebuild_tracks(self._vocabulary)
        home_map.merge_map(temporary_map, home_from_temporary, self._vocabulary)
        self._active_map = home_map
        self._map_from_odom = home_from_temporary @ self._map_from_odom
        self._drift_corrector.map_from_odom = self._map_from_odom
        self._start_epoch(home_map)

    def build_scene(self) -> Scene | None:
        """Return the current scene, or None before the first keyframe."""
        if (semantic_map := self._active_map) is None:
            return None
        costmap, opaque, regions = self._room_segmenter.segment_map(semantic_map, self._stamp)
        objects = build_scene_objects(semantic_map, self._vocabulary, costmap, regions)
        is_unlocalized = self._store is not None and semantic_map is not self._home_map
        return Scene(
            self._stamp,
            self._job_id,
            self._vocabulary.detection_targets.target_names,
            self._map_from_odom,
            costmap,
            opaque,
            regions,
            objects,
            list_rooms(objects, costmap, regions),
            tuple(view.viewpoint for view in semantic_map.views),
            semantic_map.mount,
            len(semantic_map.views) - self._job_view_count,
            self._coverage.rasterize_distances(costmap),
            self._epoch,
            f"The memory in {self._parameters.memory} does not match what I see, so I have neither "
            "used nor changed it. It may be of another home."
            if is_unlocalized
            else "",
        )

    def save_map(self) -> None:
        """Write the home map if it has a storage directory and has changed."""
        if self._store is not None and self._home_map is not None and self._home_map.is_modified:
            self._store.save_map(self._home_map)
            self._home_map.is_modified = False

    def close(self) -> None:
        """Save the home map, and release the lock on its directory."""
        try:
            self.save_map()
        finally:
            if self._store is not None:
                self._store.release_lock()
