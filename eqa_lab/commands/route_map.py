"""`eqa-nav route-map`: writes a route's propagation map, or checks one against the route."""

import json
from argparse import Namespace

from eqa_nav.routes.planner_factory import RoutePlannerFactory
from eqa_nav.routes.propagation import compute_windows
from eqa_nav.routes.propagation_io import (
    check_map_overwrite,
    load_propagation_map,
    resolve_map_paths,
    save_propagation_map,
)
from eqa_nav.routes.route import open_route
from eqa_nav.settings import Settings


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Write or check the map, and print its summary."""
    route = open_route(arguments.route)
    if arguments.check:
        propagation_map = load_propagation_map(arguments.map, route)
    else:
        check_map_overwrite(arguments.map, arguments.replace)
        planner_factory = RoutePlannerFactory(settings)
        propagation_map = planner_factory.build_propagation_map(
            route, planner_factory.resolve_destination(route, arguments.to)[0]
        )
        save_propagation_map(
            propagation_map,
            route,
            arguments.map,
            planner_factory.select_planner_name(route),
            arguments.replace,
        )
    row = {
        "map": str(resolve_map_paths(arguments.map)[0]),
        "frames": route.frame_count,
        "goal_frame": propagation_map.goal_frame,
        "goal_pixel": propagation_map.goal_pixel,
        "windows": sum(map(len, compute_windows(route.frame_count, propagation_map.goal_frame))),
        "highest_offset": round(float(propagation_map.offsets.max()), 3),
    }
    template = (
        "{map}: {frames} frames in {windows} windows, to pixel {goal_pixel} of frame {goal_frame}"
    )
    print(json.dumps(row) if arguments.json else template.format(**row))
