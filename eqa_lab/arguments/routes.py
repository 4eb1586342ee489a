"""Options of the commands that teach, follow, evaluate and train for routes."""

from pathlib import Path

from eqa_lab.arguments.common import (
    SCENE_HELP,
    CommandParsers,
    add_noise_option,
    add_workers_option,
)
from eqa_lab.arguments.tools import add_view_options

_TO_HELP = "end (the default), start, frame:N, pixel:N,X,Y, map:FILE, or an object's name"
_LOOPBACK_HELP = "connect to `eqa-nav launch sim`, which uses the loopback interface"


def add_commands(parsers: CommandParsers) -> None:
    """Add `teach`, `follow`, `route-map`, `eval routes` and the route training commands."""
    add_parser = parsers.commands.add_parser
    parents = [parsers.shared_options]
    teach_parser = add_parser(
        "teach", parents=parents, help="record a route while someone drives, or import one"
    )
    teach_parser.add_argument("route", type=Path, help="output directory")
    source = teach_parser.add_mutually_exclusive_group()
    source.add_argument("--bag", type=Path, help="import a rosbag2 recording")
    source.add_argument("--images", type=Path, metavar="DIR", help="import a directory of images")
    source.add_argument("--scene", help=f"have a simulated driver teach it in {SCENE_HELP}")
    source.add_argument("--loopback", action="store_true", help=_LOOPBACK_HELP)
    teach_parser.add_argument(
        "--through", metavar='"X,Y X,Y"', help="that driver's waypoints (the farthest position)"
    )

    follow_parser = add_parser(
        "follow", parents=parents, help="drive to a goal observed along a route"
    )
    simulation_source = follow_parser.add_mutually_exclusive_group()
    simulation_source.add_argument("--scene", help=f"simulate in this process, in {SCENE_HELP}")
    simulation_source.add_argument("--loopback", action="store_true", help=_LOOPBACK_HELP)
    add_view_options(follow_parser)

    map_parser = add_parser(
        "route-map", parents=parents, help="write or check a route's propagation map"
    )
    map_parser.set_defaults(command="route_map")
    for parser in (follow_parser, map_parser):
        parser.add_argument("route", type=Path, help="a directory written by `teach`")
        parser.add_argument("--to", default="end", help=_TO_HELP)
    map_parser.add_argument(
        "map", type=Path, help="the .npy file; its .json is in the same directory"
    )
    map_parser.add_argument(
        "--check", action="store_true", help="open the map instead of writing it"
    )
    for parser in (teach_parser, map_parser):
        parser.add_argument("--replace", action="store_true", help="overwrite existing output")

    _add_eval_command(parsers)
    for name, default_home_count, default_epoch_count in (
        ("planner", 60, 2),
        ("controller", 60, 3),
    ):
        train_parser = parsers.train_commands.add_parser(
            f"route-{name}", parents=parents, help=f"Plann3r's {name}"
        )
        train_parser.add_argument(
            "--homes",
            type=int,
            default=default_home_count,
            metavar="N",
            help=f"training homes ({default_home_count})",
        )
        train_parser.add_argument(
            "--epochs",
            type=int,
            default=default_epoch_count,
            metavar="N",
            help=f"({default_epoch_count})",
        )
        train_parser.add_argument(
            "--queries", type=int, default=56, metavar="N", help="views in each home (56)"
        )
        add_workers_option(train_parser)
        train_parser.set_defaults(command="train_routes", network=name)
    train_parser.add_argument(
        "--costmaps",
        choices=["true", "predicted"],
        default="predicted",
        help="predicted (the default) fine-tunes true, and requires the trained planner",
    )


def _add_eval_command(parsers: CommandParsers) -> None:
    eval_parser = parsers.add_eval_command(
        "routes", "following taught routes in generated homes", 30
    )
    eval_parser.add_argument("--planner", choices=["depth", "learned"], help="depth is the default")
    eval_parser.add_argument(
        "--controller", choices=["arcs", "learned"], help="by default, the planner's own"
    )
    eval_parser.add_argument(
        "--localizer",
        choices=["oracle", "retrieval"],
        default="retrieval",
        help="oracle takes frame numbers from the ground truth",
    )
    eval_parser.add_argument(
        "--task",
        action="append",
        choices=["imitate", "reverse", "alt_goal", "shortcut"],
        help="run only these",
    )
    eval_parser.add_argument(
        "--wrong-goal", action="store_true", help="the baseline: plan to the route's other end"
    )
    add_noise_option(eval_parser, "add sensor noise, drift, slip and latency while following")
