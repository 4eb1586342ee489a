"""`eqa-nav teach`: records a route while someone drives, or imports one."""

import json
import math
import sys
from argparse import Namespace

from tqdm import tqdm

from eqa_lab.launcher import join_graph
from eqa_nav.errors import EqaNavError, JobAbortedError, ParameterError
from eqa_nav.robot import Robot
from eqa_nav.routes.importers import import_bag, import_images
from eqa_nav.routes.recorder import RouteRecorder
from eqa_nav.routes.route import Route
from eqa_nav.routes.writer import RouteWriter
from eqa_nav.sensors.bag import BagReader
from eqa_nav.settings import Settings, SimParameters

_GOAL_CLEARANCE_M = 0.4  # Preferred obstacle clearance of the default goal.


def _parse_waypoints(text: str) -> list[tuple[float, float]]:
    try:
        coordinates = [float(token) for token in text.replace(",", " ").replace(";", " ").split()]
        if not coordinates or not math.isfinite(sum(coordinates)):
            raise ValueError
        return list(zip(coordinates[::2], coordinates[1::2], strict=True))
    except ValueError:
        raise ParameterError(
            f'--through requires X,Y positions such as "1,2 4.5,2", got {text!r}.'
        ) from None


def _record_in_scene(waypoints_text: str | None, settings: Settings, writer: RouteWriter) -> Route:
    from eqa_lab.evaluation.ground_truth_floor import GroundTruthFloor
    from eqa_lab.routes.demonstrator import teach_route
    from sim_bridge.simulator import is_position_reachable
    from sim_bridge.simulator_factory import start_simulator

    waypoints = [] if waypoints_text is None else _parse_waypoints(waypoints_text)
    simulator = start_simulator(settings[SimParameters], settings[Robot])
    floor = GroundTruthFloor.create_for_routes(simulator.truth.floor_plan)
    start_pose = simulator.truth.pose
    for x, y in waypoints:
        if not is_position_reachable(simulator.truth.floor_plan, x, y):
            raise ParameterError(f"--through: the robot cannot stand at ({x:g}, {y:g}).")
    if not waypoints:
        positions = floor.list_positions(
            min(_GOAL_CLEARANCE_M, float(floor.clearance[floor.reachable].max()))
        )
        waypoints = [
            positions[
                floor.compute_grid_distances((start_pose.x, start_pose.y), positions).argmax()
            ]
        ]
    poses = floor.plan_teach_poses([(start_pose.x, start_pose.y), *waypoints], start_pose.yaw)
    end_pose_text = f"{poses[-1].x:.2f},{poses[-1].y:.2f},{poses[-1].yaw:.2f}"
    print(f"The route ends at start={end_pose_text}", file=sys.stderr)
    return teach_route(simulator, poses, writer)


def _record_from_graph(arguments: Namespace, settings: Settings, writer: RouteWriter) -> Route:
    join_graph(arguments.loopback)
    from eqa_nav.ros.route_recording import record_live_route

    recorder = RouteRecorder(writer)
    print("Drive along the route, then press Ctrl-C.", file=sys.stderr)
    try:
        with tqdm(desc="Recorded", unit=" frames") as progress_bar:
            record_live_route(
                recorder, settings, lambda: progress_bar.update(writer.frame_count - progress_bar.n)
            )
    except KeyboardInterrupt:
        pass
    except EqaNavError as error:
        saved_note = (
            f" The {writer.frame_count} frames recorded so far are saved in {writer.directory}."
        )
        raise JobAbortedError(f"{error}{saved_note if writer.frame_count else ''}") from None
    return recorder.finish_route()


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Write the route, and print its summary."""
    if arguments.through is not None and arguments.scene is None:
        raise ParameterError("--through requires --scene.")
    writer = RouteWriter(arguments.route, arguments.replace)
    if arguments.scene is not None:
        route = _record_in_scene(arguments.through, settings, writer)
    elif arguments.images or arguments.bag:
        with tqdm(desc="Images", leave=False, delay=2) as progress_bar:
            route = (
                import_images(arguments.images, writer, progress_bar.update)
                if arguments.images
                else import_bag(BagReader(arguments.bag, settings), writer, progress_bar.update)
            )
    else:
        route = _record_from_graph(arguments, settings, writer)
    row = {"route": str(route.directory), "frames": route.frame_count, "depth": route.has_depth}
    row["length_m"] = round(route.length_m, 2) if route.has_depth else None
    extent = f"over {route.length_m:.1f} m" if route.has_depth else "without depth"
    print(
        json.dumps(row)
        if arguments.json
        else f"{route.directory}: {route.frame_count} frames, {extent}"
    )
