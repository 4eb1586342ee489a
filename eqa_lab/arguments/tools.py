"""Options of `bench`, `compare`, `fetch` and `view`, and the cluster and live-view options."""

import argparse
import re
from pathlib import Path

from eqa_lab.arguments.common import CommandParsers

_MIN_PORT = 1024  # Lower ports are privileged.
_MAX_PORT = 65000  # Leaves room to fall back to the next free port.
SPEED_BENCHMARKS = ("pointnet", "detector", "cloud", "route_step")
SYSTEM_BENCHMARKS = ("startup", "question", "obstacle_path", "scaling")


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match or int(match[1]) >= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 0 to N - 1, as in 0/8")
    return int(match[1]), int(match[2])


def _parse_port(text: str) -> int:
    if not text.isdecimal() or int(text) > _MAX_PORT or 0 < int(text) < _MIN_PORT:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a port from {_MIN_PORT} to {_MAX_PORT}, or 0 for any"
        )
    return int(text)


def add_cluster_options(parser: argparse.ArgumentParser) -> None:
    """Add `--scheduler` and `--shard`, which `WorkerConfig.from_arguments` reads."""
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument(
        "--shard", type=_parse_shard, default=(0, 1), metavar="I/N", help="run shard I of N, from 0"
    )


def _add_port_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=_parse_port, default=8080, help="HTTP port on 127.0.0.1 (8080)"
    )


def add_view_options(parser: argparse.ArgumentParser) -> None:
    """Add `--view` and `--port`, which `eqa_lab.view.command_integration` reads."""
    parser.add_argument("--view", action="store_true", help="watch and command it on a web page")
    _add_port_option(parser)


def add_commands(parsers: CommandParsers) -> None:
    """Add `view`, `compare`, `bench` and `fetch`. Call this after adding every evaluation."""
    commands = parsers.commands
    shared_options = parsers.shared_options
    for eval_parser in parsers.eval_commands.choices.values():
        add_cluster_options(eval_parser)

    view_parser = commands.add_parser(
        "view", help="watch and command a running graph on a web page"
    )
    view_parser.add_argument(
        "graph",
        nargs="?",
        default="sim",
        choices=["sim", "robot", "turtlebot4", "stretch", "bag"],
        help="as given to launch (sim)",
    )
    view_parser.add_argument("set", nargs="*", metavar="NAME:=VALUE", help="as given to launch")
    _add_port_option(view_parser)

    compare_parser = commands.add_parser(
        "compare", parents=[shared_options], help="paired differences between evaluations"
    )
    compare_parser.add_argument(
        "base", type=Path, metavar="BASE", help="a directory written by eval"
    )
    compare_parser.add_argument(
        "runs", type=Path, nargs="+", metavar="RUN", help="each is compared with BASE"
    )
    compare_parser.add_argument(
        "--by", metavar="KEY", help="also group by kind, task or another record key"
    )

    bench_parser = commands.add_parser(
        "bench", parents=[shared_options], help="benchmark against baseline implementations"
    )
    bench_parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=(
            f"{', '.join(SPEED_BENCHMARKS)} (the default), or the system benchmarks "
            f"{', '.join(SYSTEM_BENCHMARKS)}"
        ),
    )
    bench_parser.add_argument(
        "--threads", type=int, default=1, metavar="N", help="thread count (1)"
    )
    bench_parser.add_argument(
        "--seconds", type=float, default=10.0, help="duration of each benchmark (10)"
    )
    bench_parser.add_argument("--avx2", action="store_true", help="limit the libraries to AVX2")

    commands.add_parser(
        "fetch",
        parents=[shared_options],
        help="download every model and the furniture, to work offline",
    )
