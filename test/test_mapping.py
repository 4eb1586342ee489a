import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support.box_scenes import SMALL_IMAGE_SETTINGS, NullDetector, create_room_simulator

from eqa_nav.camera import Mount
from eqa_nav.geometry import Pose2D, Transform, Velocity
from eqa_nav.mapping.costmap import FREE, INSCRIBED, LETHAL, UNKNOWN
from eqa_nav.mapping.drift_correction import DriftCorrector
from eqa_nav.mapping.local_mapper import LocalMapper
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.mapping.obstacle_grid import ObstacleGrid
from eqa_nav.mapping.room_segmentation import RoomSegmenter
from eqa_nav.mapping.semantic_map import MAP_SIZE_M, SemanticMap
from eqa_nav.mapping.surfaces import SurfaceMap
from eqa_nav.mapping.voxel_integration import FLOOR, NO_FLOOR, compute_layer_mask
from eqa_nav.perception.cloud import build_colored_cloud
from eqa_nav.perception.color_naming import COLORS, compute_color_fractions
from eqa_nav.perception.keyframes import Keyframe
from eqa_nav.robot import Robot
from eqa_nav.settings import Settings
from sim_bridge.builtin.scene import box
from sim_bridge.noise_model import NoisySimulator
from sim_bridge.scenes import open_scene


def observe_costmap(local_mapper, simulator):
    return local_mapper.process_frame(
        simulator.observe_depth(1), simulator.odometry, simulator.observe
    ).local_costmap


def get_cost(costmap, x, y):
    return costmap.cost[costmap.position_to_cell(x, y)]


def test_costmap_marks_inflates_and_clears_obstacles():
    local_mapper = LocalMapper(Robot(), thorough=False)
    costmap = observe_costmap(
        local_mapper, create_room_simulator(box((1.52, -0.3, 0), (1.8, 0.3, 0.5)))
    )
    assert [get_cost(costmap, x, 0) for x in (0.9, 1.42, 1.53, 2.2)] == [
        FREE,
        INSCRIBED,
        LETHAL,
        UNKNOWN,
    ]
    assert FREE < get_cost(costmap, 1.2, 0) < INSCRIBED
    costmap = observe_costmap(local_mapper, create_room_simulator())
    assert [get_cost(costmap, x, 0) for x in (1.53, 2.2)] == [FREE, FREE]


@pytest.mark.parametrize(
    ("bottom_m", "top_m", "is_blocking"),
    [(0.72, 0.75, True), (0, 0.06, True), (0, 0.01, False), (1.3, 1.35, False)],
)
def test_costmap_marks_only_obstacles_within_robot_height(bottom_m, top_m, is_blocking):
    costmap = observe_costmap(
        LocalMapper(Robot(), False),
        create_room_simulator(box((1.3, -0.5, bottom_m), (1.8, 0.5, top_m))),
    )
    assert (get_cost(costmap, 1.42, 0) == LETHAL) == is_blocking


def test_blind_ring_clears_after_full_rotation_except_at_obstacles():
    simulator = create_room_simulator(box((-0.8, -0.3, 0), (-0.5, 0.3, 0.45)))
    local_mapper = LocalMapper(Robot(), False)
    assert get_cost(observe_costmap(local_mapper, simulator), 0.5, 0) == UNKNOWN
    for _ in range(42):
        simulator.step(Velocity(0, 0.8), 0.2)
        costmap = observe_costmap(local_mapper, simulator)
    assert get_cost(costmap, 0.5, 0) == get_cost(costmap, 0.1, 0.55) == FREE
    assert get_cost(costmap, -0.48, 0) in (UNKNOWN, LETHAL)


@pytest.mark.parametrize("seed", range(5))
def test_cloud_keeps_walls_planar_at_any_yaw_and_pitch(seed):
    rng = np.random.default_rng(seed)
    simulator = create_room_simulator(
        robot=Robot(camera_tilt=rng.uniform(0, 0.5), **SMALL_IMAGE_SETTINGS)
    )
    simulator.step(Velocity(0, 0.8), rng.uniform(0, 7))
    cloud = build_colored_cloud(simulator.observe(), 0.03)
    x, y, z = cloud["xyz"].T
    assert np.percentile(np.abs([x + 2, x - 5, y + 2, y - 2, z]).min(axis=0), 99) < 0.002
    assert cloud["bgra"][:, :3].min() > 0


def test_memory_allocates_one_temporary_map_after_10_km_jump():
    simulator = create_room_simulator()
    local_mapper = LocalMapper(Robot(), False)
    memory = SceneMemory(Settings(SMALL_IMAGE_SETTINGS), NullDetector())
    frame = simulator.observe()
    distant_pose = Pose2D(10_000, -10_000)
    memory.add_keyframe(local_mapper.process_frame(frame, Pose2D(), lambda: frame).keyframe)
    shape = memory.build_scene().costmap.cost.shape
    distant_frame = replace(
        frame, odom_from_camera=Transform.from_pose(distant_pose) @ frame.odom_from_camera
    )
    tracemalloc.start()
    update = local_mapper.process_frame(distant_frame, distant_pose, lambda: distant_frame)
    memory.add_keyframe(Keyframe(distant_frame, distant_pose, at_rest=True).to_lazy_keyframe())
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 5e6 + 8 * (MAP_SIZE_M / 0.05) ** 2
    assert memory.build_scene().costmap.cost.shape == pytest.approx(shape, abs=2)
    assert update.local_costmap.cost.shape == (101, 101)


def test_drift_corrector_removes_most_drift():
    robot = Robot(image_width=128, image_height=96)
    simulator = NoisySimulator(open_scene("home:2000", robot), robot)
    corrector = DriftCorrector(Pose2D(), Pose2D())
    surface_map = SurfaceMap()
    start = simulator.truth.pose
    for step in range(240):
        if step % 3 == 0:
            frame = simulator.observe_depth(1)
            surface_map.add_frame(
                frame.transform_pose(
                    corrector.register_frame(frame, simulator.odometry, surface_map)
                )
            )
        simulator.step(Velocity(0.15, 0.7), 0.2)
    true_pose = start.inverse() @ simulator.truth.pose
    corrected_pose = corrector.map_from_odom @ simulator.odometry
    assert abs(simulator.odometry.turn_to(true_pose)) > 0.4
    assert abs(corrected_pose.turn_to(true_pose)) < 0.04
    assert corrected_pose.distance_to(true_pose) < 0.06


def test_memory_transforms_map_when_slam_starts_late():
    memory = SceneMemory(Settings(SMALL_IMAGE_SETTINGS), NullDetector())
    frame = create_room_simulator(box((1.5, -0.3, 0), (1.8, 0.3, 0.5))).observe()
    memory.add_keyframe(Keyframe(frame, Pose2D(), at_rest=True).to_lazy_keyframe())
    reversed_pose = Pose2D(yaw=math.pi)
    slam_pose = Pose2D(30, -7, 1.0)
    rear_frame = replace(
        create_room_simulator().observe(),
        odom_from_camera=Transform.from_pose(reversed_pose) @ frame.odom_from_camera,
    )
    memory.apply_slam_pose(slam_pose)
    memory.add_keyframe(Keyframe(rear_frame, reversed_pose, at_rest=False).to_lazy_keyframe())
    scene = memory.build_scene()
    obstacle_pose = slam_pose @ Pose2D(1.5, 0)
    assert scene.map_from_odom == slam_pose
    lethal = scene.costmap.cells_to_positions(np.argwhere(scene.costmap.cost == LETHAL))
    assert np.linalg.norm(lethal - (obstacle_pose.x, obstacle_pose.y), axis=1).min() < 0.06
    assert scene.viewpoints[0].distance_to(slam_pose) < 1e-6


@pytest.mark.parametrize(
    ("rgb", "expected_name"),
    [
        ((200, 35, 35), "red"),
        ((40, 70, 160), "blue"),
        ((110, 70, 40), "brown"),
        ((240, 240, 238), "white"),
        ((125, 125, 128), "gray"),
        ((25, 25, 25), "black"),
        ((60, 130, 60), "green"),
    ],
)
def test_color_naming_tolerates_shading_and_background_pixels(rgb, expected_name):
    shaded = np.outer(np.linspace(0.65, 1, 100), rgb)
    wall = np.full((70, 3), (225, 200, 160))
    pixels = np.vstack([shaded, wall]).astype(np.uint8)
    assert (
        COLORS[compute_color_fractions(pixels, np.ones(170), wall.astype(np.uint8), 1.0).argmax()]
        == expected_name
    )


@pytest.mark.parametrize("seed", range(3))
def test_room_segmenter_incremental_result_equals_full_recomputation(seed):
    rng = np.random.default_rng(seed)
    robot = Robot()
    shape = (420, 460)
    layers = np.zeros(shape, np.uint32)
    ground = np.full(shape, FLOOR, np.uint8)
    layers[::90] = compute_layer_mask(0, 2.3)
    layers[:, ::110] = compute_layer_mask(0, 2.3)
    incremental_segmenter = RoomSegmenter(robot)
    room_counts = set()
    for _ in range(25):
        row, column = rng.integers(1, 400, 2)
        height, width = rng.permutation([rng.integers(1, 200), rng.choice([2, 2, 2, 40])])
        window = np.s_[row : min(row + height, 419), column : min(column + width, 459)]
        layers[window] = rng.choice(
            [0, compute_layer_mask(0, 0.5), compute_layer_mask(0, 2.3), compute_layer_mask(0, 2.3)]
        )
        ground[window] = rng.choice([FLOOR, NO_FLOOR])
        grid = ObstacleGrid.from_cells(robot, 30, layers, ground, (0.0, 0.0))
        semantic_map = SemanticMap(grid, Mount(0.6, 1.2, 0.9, 0.3, 0.5))
        (costmap, _, regions) = incremental_segmenter.segment_map(semantic_map, 0)
        expected = RoomSegmenter(robot).segment_map(semantic_map, 0)
        assert (costmap.cost == expected[0].cost).all()
        assert (regions == expected[2]).all()
        room_counts.add(regions.max())
    assert len(room_counts) > 1
