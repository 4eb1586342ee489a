"""Two furnished rooms joined by a door, and a route from one into the other."""

from dataclasses import replace

from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
from eqa_lab.routes.demonstrator import PAPER_FOLLOWER_ROBOT, PAPER_TEACHER_ROBOT, teach_route
from eqa_nav.routes.writer import RouteWriter
from sim_bridge.builtin.scene import box
from support.box_scenes import SMALL_IMAGE_SETTINGS, create_room_simulator

SMALL_FOLLOWER_ROBOT = replace(PAPER_FOLLOWER_ROBOT, **SMALL_IMAGE_SETTINGS)
SMALL_DEMONSTRATOR_ROBOT = replace(PAPER_TEACHER_ROBOT, **SMALL_IMAGE_SETTINGS)
ROUTE_START = (-0.8, -0.6)
ROUTE_END = (4.0, -0.8)
CLOSED_DOOR_PART = box((1.9, 0.3, 0), (2.0, 1.3, 2.0))


def create_route_simulator(robot, *extra_parts):
    parts = [
        box((1.9, -2, 0), (2.0, 0.3, 2.5)),
        box((1.9, 1.3, 0), (2.0, 2, 2.5)),
        replace(box((0.6, -2, 0), (1.9, -1.3, 0.8)), color=(0.7, 0.1, 0.1)),
        replace(box((-0.2, 1.5, 0), (0.7, 2, 1.8)), color=(0.1, 0.2, 0.7)),
        replace(box((4.4, 0.6, 0), (5, 2, 0.9)), color=(0.1, 0.6, 0.2)),
    ]
    return create_room_simulator(*parts, *extra_parts, robot=robot)


def compute_route_poses():
    return GroundTruthFloor.create_for_routes(
        create_route_simulator(SMALL_DEMONSTRATOR_ROBOT).floor_plan
    ).plan_teach_poses([ROUTE_START, ROUTE_END])


def teach_test_route(output_directory):
    return teach_route(
        create_route_simulator(SMALL_DEMONSTRATOR_ROBOT),
        compute_route_poses(),
        RouteWriter(output_directory),
    )
