"""Options of the point-cloud paper's commands: dataset, training and tables."""

from pathlib import Path

from eqa_lab.arguments.common import CliParser, CommandParsers, add_workers_option
from eqa_lab.arguments.tools import add_cluster_options

_TRAINING_TARGETS = {
    "paper": "the full point-cloud paper: dataset, all models and tables",
    "pointnet": "the paper's PointNet++",
    "resnet": "the paper's ResNet-50 and its decoders",
    "answerer": "the paper's answering models",
    "navigator": "the paper's navigators",
}


def add_commands(parsers: CommandParsers) -> None:
    """Add `dataset`, `table` and the paper's `train` subcommands to `parsers`."""
    experiment_options = CliParser(add_help=False, parents=[parsers.shared_options])
    experiment_options.add_argument(
        "--preset", default="cpu", help="cpu (default), paper, toy, or a YAML file"
    )
    experiment_options.add_argument(
        "--dataset", type=Path, metavar="DIR", help="dataset directory (OUT/paper-PRESET/data)"
    )
    add_workers_option(experiment_options)
    add_cluster_options(experiment_options)

    dataset_parser = parsers.commands.add_parser(
        "dataset", parents=[experiment_options], help="generate the point-cloud paper's dataset"
    )
    dataset_parser.add_argument(
        "--import",
        dest="source",
        type=Path,
        metavar="DIR",
        help="import MP3D-EQA's train, val and test.json.gz from DIR instead of generating homes",
    )
    dataset_parser.add_argument(
        "--scenes", default="", metavar="[habitat:]DIR", help="directory of the imported scenes"
    )

    for target, help_text in _TRAINING_TARGETS.items():
        train_parser = parsers.train_commands.add_parser(
            target, parents=[experiment_options], help=help_text
        )
        train_parser.set_defaults(command="train_paper")
        if target in ("answerer", "navigator"):
            train_parser.add_argument(
                "names", nargs="*", metavar="NAME", help="as in the paper (all)"
            )

    table_parser = parsers.commands.add_parser(
        "table", parents=[experiment_options], help="print the point-cloud paper's tables"
    )
    table_parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="perception, answering, navigation, correlations or findings (all)",
    )
