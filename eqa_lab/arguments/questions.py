"""Options of the commands that answer questions, launch the graph and check a robot."""

from pathlib import Path

from eqa_lab.arguments.common import (
    SCENE_HELP,
    CommandParsers,
    add_noise_option,
    add_workers_option,
)
from eqa_lab.arguments.tools import add_view_options

DEMO_QUESTION = "What color is the sofa in the living room?"


def add_commands(parsers: CommandParsers) -> None:
    """Add `demo`, `ask`, `doctor`, `launch`, `eval eqa` and their training commands."""
    commands = parsers.commands
    shared_options = parsers.shared_options
    demo_parser = commands.add_parser(
        "demo", parents=[shared_options], help="watch the ROS graph answer a question"
    )
    demo_parser.add_argument("text", nargs="?", default=DEMO_QUESTION, help="the question")
    demo_parser.add_argument("--scene", help=SCENE_HELP)

    ask_parser = commands.add_parser(
        "ask", parents=[shared_options], help="answer questions in one process"
    )
    question_source = ask_parser.add_mutually_exclusive_group(required=True)
    question_source.add_argument("text", nargs="?", help="the question")
    question_source.add_argument(
        "--questions", type=Path, metavar="FILE", help="JSON Lines of questions"
    )
    frame_source = ask_parser.add_mutually_exclusive_group(required=True)
    frame_source.add_argument("--scene", help=SCENE_HELP)
    frame_source.add_argument("--bag", type=Path, help="a rosbag2 recording, MCAP or SQLite")
    ask_parser.add_argument("--memory", metavar="DIR", help="directory for persistent scene memory")

    add_view_options(demo_parser)
    add_view_options(ask_parser)

    doctor_parser = commands.add_parser(
        "doctor", parents=[shared_options], help="check a robot's topics, or a bag"
    )
    doctor_parser.add_argument(
        "--bag", type=Path, help="check this recording instead of the live graph"
    )
    doctor_parser.add_argument("--seconds", type=float, default=5.0, help="sampling duration (5)")

    launch_parser = commands.add_parser("launch", help="start the graph without ros2 launch")
    launch_parser.add_argument("graph", choices=["sim", "robot", "turtlebot4", "stretch", "bag"])
    launch_parser.add_argument("set", nargs="*", metavar="NAME:=VALUE", help="set any parameter")

    eqa_parser = parsers.add_eval_command("eqa", "question answering", 100)
    eqa_parser.add_argument(
        "--policy", help="frontier (the default), unguided, spin, or one of the paper's"
    )
    eqa_parser.add_argument(
        "--start",
        choices=["random", "10", "30", "50"],
        default="random",
        help="4 m or more away with the target not visible, or N actions from the best view",
    )
    eqa_parser.add_argument(
        "--kinds", choices=["paper", "all"], default="paper", help="the paper's three, or all"
    )
    eqa_parser.add_argument(
        "--scene", help="a labelled scene, or a directory of them, instead of generated homes"
    )
    eqa_parser.add_argument(
        "--benchmark", choices=["mp3d-eqa", "hm-eqa", "openeqa"], help="use its files and protocol"
    )
    eqa_parser.add_argument(
        "--detections", type=Path, metavar="DIR", help="cache directory for detector output"
    )
    add_noise_option(eqa_parser, "add sensor noise, drift, slip and latency")

    head_parser = parsers.train_commands.add_parser(
        "head", parents=[shared_options], help="the classifier on top of the detector"
    )
    head_parser.add_argument(
        "--homes", type=int, default=72, metavar="N", help="training homes to render (72)"
    )
    add_workers_option(head_parser)
    head_parser.set_defaults(command="train_head")

    confidence_parser = parsers.train_commands.add_parser(
        "confidence", parents=[shared_options], help="the calibration of confidence"
    )
    confidence_parser.add_argument(
        "--homes", type=int, default=8, metavar="N", help="validation homes to explore (8)"
    )
    add_workers_option(confidence_parser)
    confidence_parser.set_defaults(command="train_confidence")

    parsers.eval_commands.choices["eqa"].add_argument(
        "--data",
        type=Path,
        metavar="PATH",
        help="a benchmark's questions file, or directory; --scene is then its scan directory",
    )
