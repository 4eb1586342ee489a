"""The sizes and settings of an experiment, from data generation to tables."""

import difflib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml

from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.parameters import Parameters, define_parameter
from eqa_nav.pointcloud_eqa.clouds import MAX_POINTS
from eqa_nav.pointcloud_eqa.model_names import ANSWERERS

_MAX_COUNT = 10**6
CAMERA_PRESETS: dict[str, dict[str, Any]] = {  # overrides of the default robot's parameters
    "paper": {
        "camera_height": 1.09,
        "camera_tilt": 0.0,
        "camera_fov": 0.7854,
        "image_width": 448,
        "image_height": 448,
    },
    "robot": {"image_width": 320, "image_height": 240},
    "tiny": {"image_width": 64, "image_height": 48},
}


@dataclass(frozen=True)
class DataPreset(Parameters):
    """The settings that determine a data set."""

    camera: str = define_parameter(
        "paper", "The paper's camera, or the robot's", choices=(*CAMERA_PRESETS,)
    )
    train_homes: int = define_parameter(57, "Homes from seed 2000", 1, _MAX_COUNT)
    validation_homes: int = define_parameter(10, "Homes from seed 1000", 1, 1000)
    test_homes: int = define_parameter(16, "Homes from seed 0", 1, 1000)
    questions: int = define_parameter(14, "Maximum questions per home", 1, 1000)
    starts: int = define_parameter(15, "Start poses per question", 1, 1000)
    shortest_path: int = define_parameter(50, "Minimum actions in an expert's path", 1, 1000)
    longest_path: int = define_parameter(500, "Maximum actions in an expert's path", 1, 10000)


@dataclass(frozen=True)
class ExperimentPreset(DataPreset):
    """All settings. The paper specifies an epoch count only for ResNet."""

    seed: int = define_parameter(0, "Random seed for training each model", 0, 2**31)
    clouds: str = define_parameter(
        "global", "Source of the point clouds", choices=("depth", "global")
    )
    points: int = define_parameter(MAX_POINTS, "Maximum points in a cloud", 64, MAX_POINTS)
    structure_points: int = define_parameter(
        MAX_POINTS, "Points from the structure head", 8, MAX_POINTS
    )
    shrink: int = define_parameter(1, "Divides PointNet++'s widths and centroids", 1, 16)
    cloud_frames: int = define_parameter(1750, "Frames per home to train PointNet++", 2, _MAX_COUNT)
    cloud_epochs: int = define_parameter(20, "Training epochs of PointNet++", 1, _MAX_COUNT)
    cloud_batch: int = define_parameter(32, "Clouds in a batch", 1, 4096)
    cloud_decay_every: int = define_parameter(
        6200, "Batches per 70% learning rate decay", 1, _MAX_COUNT
    )
    resnet_model: str = define_parameter(
        "microsoft/resnet-50", "A Hugging Face name, or a directory"
    )
    tune_resnet: bool = define_parameter(True, "Train ResNet itself, and not only its decoders")
    image_size: int = define_parameter(224, "Side of ResNet's input in pixels", 32, 1024)
    image_frames: int = define_parameter(
        1750, "Frames per home to train the image decoders", 2, _MAX_COUNT
    )
    image_epochs: int = define_parameter(
        300, "Training epochs of the image decoders", 1, _MAX_COUNT
    )
    image_rate: float = define_parameter(1e-5, "ResNet's learning rate", 1e-9, 1.0)
    cloned_starts: int = define_parameter(15, "Start poses per question that are used", 1, 1000)
    answerer_epochs: int = define_parameter(50, "Training epochs of each answerer", 1, _MAX_COUNT)
    navigator_epochs: int = define_parameter(50, "Training epochs of each navigator", 1, _MAX_COUNT)
    memory_rate: float = define_parameter(
        2e-4, "The learning rate of the GRU navigators", 1e-9, 1.0
    )
    judge: str = define_parameter(
        "spatial+RGB+Q", "Answerer for checkpoint selection", choices=ANSWERERS
    )
    candidates: int = define_parameter(5, "Checkpoints that are run end to end", 1, 100)
    selection_episodes: int = define_parameter(
        _MAX_COUNT, "Maximum episodes per candidate", 1, _MAX_COUNT
    )
    table_episodes: int = define_parameter(
        _MAX_COUNT, "Maximum episodes per table row", 1, _MAX_COUNT
    )
    most_actions: int = define_parameter(100, "Maximum actions per episode", 1, 10000)
    default_agent: bool = define_parameter(True, "Include the default agent in the table")
    whole_table: bool = define_parameter(
        True, "Run every start and NoIW- variant for all navigators"
    )


def _parse_setting(name: str, value: object, source: str) -> object:
    defaults = {field.name: field.default for field in fields(ExperimentPreset)}
    if name not in defaults:
        suggestions = difflib.get_close_matches(name, defaults, n=1)
        raise ParameterError(
            f"{source} has no setting {name!r}."
            f"{''.join(f' Try {suggestion}.' for suggestion in suggestions)}"
        )
    expected_type = type(defaults[name])
    try:
        if expected_type is float:
            return float(str(value))  # YAML reads 1e-3 as text.
        if type(value) is expected_type:
            return value
    except ValueError:
        pass
    raise ParameterError(
        f"In {source}, {name} is {value!r}, but must be "
        f"of type {expected_type.__name__}, like {defaults[name]!r}."
    )


def load_preset(name: str) -> tuple[str, ExperimentPreset]:
    """Return the name and values of the preset `name`, a built-in name or a YAML file.

    A file overrides the preset that its `base` key names.
    """
    presets = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
    if name.lower() in presets:
        return name.lower(), ExperimentPreset(**presets[name.lower()])
    try:
        overrides = dict(yaml.safe_load(Path(name).expanduser().read_text("utf-8-sig")) or {})
    except OSError:
        raise InputFileError(
            f"--preset {name!r} is neither a readable file nor one of {', '.join(presets)}."
        ) from None
    except (yaml.YAMLError, UnicodeError, TypeError, ValueError):
        raise InputFileError(
            f"{name} must be UTF-8 YAML with one `name: value` per line."
        ) from None
    if (base := str(overrides.pop("base", "cpu")).lower()) not in presets:
        raise ParameterError(
            f"The base of {name} must be one of {', '.join(presets)}, not {base!r}."
        )
    values = presets[base] | {
        key: _parse_setting(str(key), value, name) for key, value in overrides.items()
    }
    return Path(name).stem, ExperimentPreset(**values)
