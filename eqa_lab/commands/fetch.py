"""`eqa-nav fetch`: downloads models and furniture to the caches, for offline use."""

import json
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from eqa_lab.evaluation.provenance import list_model_names
from eqa_nav.perception.detector import prepare_model
from eqa_nav.settings import DetectorParameters, Settings
from eqa_nav.storage.model_hub import resolve_model_directory
from sim_bridge.furniture.catalogue import get_furniture_directory


def _fetch_assets(settings: Settings) -> Iterator[tuple[str, Path]]:
    for name in list_model_names(settings.values):
        yield name, resolve_model_directory(name)
    if ":" not in (detector_model := settings[DetectorParameters].detector_model):
        yield "the converted detector", prepare_model(detector_model)
    yield "the furniture", get_furniture_directory()


def run_command(arguments: Namespace, settings: Settings) -> None:
    """Download the missing assets, and print the directory of each asset."""
    for name, directory in _fetch_assets(settings):
        row = {"name": name, "folder": str(directory)}
        print(json.dumps(row) if arguments.json else f"{name}: {directory}", flush=True)
