"""`eqa-nav dataset`: generates the point-cloud paper's dataset, or imports MP3D-EQA files."""

import json
import sys
from argparse import Namespace

from eqa_lab.pointcloud_eqa.dataset import (
    generate_dataset,
    import_mp3d,
    is_dataset_complete,
    load_dataset,
)
from eqa_lab.pointcloud_eqa.experiment import Experiment
from eqa_nav.errors import ParameterError
from eqa_nav.settings import Settings


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Generate the missing parts of the dataset, and print the size of each split."""
    experiment = Experiment(arguments, settings)
    data_directory = experiment.data_directory
    if arguments.source:
        import_mp3d(data_directory, arguments.source, arguments.scenes, experiment.agent_config)
    elif arguments.scenes:
        raise ParameterError(
            "--scenes locates the scenes of imported episodes, so it requires --import."
        )
    else:
        generate_dataset(
            data_directory, experiment.preset, experiment.agent_config, experiment.workers
        )
    if not is_dataset_complete(data_directory):
        print("That is one shard. Once all have ended, run it without --shard.", file=sys.stderr)
        return
    for split, episodes in load_dataset(
        data_directory, experiment.agent_config.sizes
    ).splits.items():
        row = {
            "split": split,
            "scenes": len({episode.scene for episode in episodes}),
            "questions": len({(episode.scene, episode.question) for episode in episodes}),
            "episodes": len(episodes),
            "actions": sum(len(episode.actions) for episode in episodes),
            "folder": str(data_directory),
        }
        template = (
            "{split}: {scenes} scenes, {questions} questions, {episodes} episodes, in {folder}"
        )
        print(json.dumps(row) if arguments.json else template.format(**row))
