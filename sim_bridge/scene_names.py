"""Parsing of scene specs: `home:3`, `scan.ply@up=z,storey=1`, `habitat:PATH`, `thor:NAME`."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from eqa_nav.errors import InputFileError, ParameterError

MAX_MESH_BYTES = 512 * 2**20
MESH_SUFFIXES = (".glb", ".obj", ".ply")
JSON_SUFFIXES = (".json", ".json.gz")
UP_AXES = ("x", "y", "z", "-x", "-y", "-z")
_STOREY_CHOICES = tuple(map(str, range(10)))
_MAGIC_BYTES = {".glb": (b"glTF", "a binary glTF file"), ".ply": (b"ply", "a PLY file")}
_OPTIONS_PATTERN = re.compile(r"(.*)@([a-z_]+=.*)", re.IGNORECASE)
_FLOOR_PLAN_PATTERN = re.compile(r"FloorPlan[A-Za-z0-9_]+", re.IGNORECASE)
_MAX_HEIGHT_M = 1000  # Bound on the magnitude of the `height` option.
_MIN_SCALE = 1e-6  # Bounds of the `scale` option.
_MAX_SCALE = 1e6


@dataclass(frozen=True)
class GeneratedHome:
    """`home:SEED`."""

    seed: int


@dataclass(frozen=True)
class MeshFile:
    """A modeled or scanned building. If `up` is None, the up axis is inferred from the mesh."""

    path: Path
    up: str | None = None
    scale: float | None = None  # meters per file unit
    storey: int = 0  # index, counted from the lowest
    height: float | None = None  # m along the up axis, of a point on the storey; replaces `storey`


@dataclass(frozen=True)
class JsonFile:
    """A ProcTHOR house or an iTHOR scene's metadata."""

    path: Path


@dataclass(frozen=True)
class HabitatScene:
    """`habitat:PATH`."""

    path: Path
    python: str | None = None  # the interpreter that has habitat-sim
    dataset: Path | None = None  # a scene dataset configuration, which HM3D's labels need
    storey: int = 0
    height: float | None = None  # m along Habitat's y, of a point on the storey
    gpu: int = 0


@dataclass(frozen=True)
class ThorScene:
    """`thor:NAME`."""

    scene: str | Path  # a built-in scene's name, or a ProcTHOR house
    headless: bool | None = None  # None: if there is no display


SceneSource = GeneratedHome | MeshFile | JsonFile | HabitatScene | ThorScene


def parse_scene_spec(spec: str) -> SceneSource:
    """Parse `spec` and validate its options and files, without loading the scene."""
    match = _OPTIONS_PATTERN.fullmatch(spec)
    if match and spec.lower().endswith(MESH_SUFFIXES + JSON_SUFFIXES) and Path(spec).exists():
        match = None
    name, options = (match[1], _SceneOptions(match[2])) if match else (spec, _SceneOptions(""))
    source = _parse_source(name, options)
    options.reject_unknown_options(name)
    return source


def get_scene_files(source: SceneSource) -> list[Path]:
    """Return the files that `source` refers to."""
    return [value for value in vars(source).values() if isinstance(value, Path)]


def append_scene_options(spec: str, **options: object) -> str:
    """Append the `options` that are not None to `spec`."""
    option_text = ",".join(f"{key}={value}" for key, value in options.items() if value is not None)
    return (
        f"{spec}{',' if _OPTIONS_PATTERN.fullmatch(spec) else '@'}{option_text}"
        if option_text
        else spec
    )


def join_scene_path(directory_spec: str, relative_path: str, **options: object) -> str:
    """Return the spec of the scene file at `relative_path`.

    `directory_spec` is `[habitat:]DIRECTORY[@OPTIONS]`. The resulting path is absolute, so it is
    valid on every worker.
    """
    match = _OPTIONS_PATTERN.fullmatch(directory_spec)
    location, option_suffix = (match[1], f"@{match[2]}") if match else (directory_spec, "")
    prefix = "habitat:" if location.lower().startswith("habitat:") else ""
    path = Path(location[len(prefix) :]).expanduser().absolute() / relative_path
    return append_scene_options(f"{prefix}{path}{option_suffix}", **options)


def _parse_source(name: str, options: "_SceneOptions") -> SceneSource:
    if match := re.fullmatch(r"home:([0-9]{1,18})", name, re.IGNORECASE):
        return GeneratedHome(int(match[1]))
    prefix, _, rest = name.partition(":")
    if prefix.lower() == "habitat" and rest:
        dataset = options.pop_text("dataset")
        return HabitatScene(
            _validate_scene_file(rest),
            options.pop_text("python"),
            _validate_scene_file(dataset) if dataset else None,
            int(options.pop_choice("storey", _STOREY_CHOICES) or 0),
            options.pop_number("height", -_MAX_HEIGHT_M, _MAX_HEIGHT_M),
            int(options.pop_choice("gpu", tuple(map(str, range(-1, 16)))) or 0),
        )
    if prefix.lower() == "thor":
        is_file = rest.lower().endswith(JSON_SUFFIXES)
        if not is_file and not _FLOOR_PLAN_PATTERN.fullmatch(rest):
            raise ParameterError(
                f"{name!r} is not a scene. Give thor:FloorPlan1 or thor:HOUSE.json."
            )
        headless = options.pop_choice("headless", ("true", "false"))
        return ThorScene(
            _validate_scene_file(rest) if is_file else "FloorPlan" + rest[9:],
            None if headless is None else headless == "true",
        )
    if name.lower().endswith(JSON_SUFFIXES):
        return JsonFile(_validate_scene_file(name))
    if name.lower().endswith(MESH_SUFFIXES):
        return MeshFile(
            _validate_mesh_file(name),
            options.pop_choice("up", UP_AXES),
            options.pop_number("scale", _MIN_SCALE, _MAX_SCALE),
            int(options.pop_choice("storey", _STOREY_CHOICES) or 0),
            options.pop_number("height", -_MAX_HEIGHT_M, _MAX_HEIGHT_M),
        )
    raise ParameterError(
        f"{name!r} is not a scene. Give home:SEED, with a non-negative integer, a .glb, .obj or "
        ".ply mesh, a ProcTHOR or iTHOR .json file, habitat:PATH or thor:NAME."
    )


def _validate_scene_file(name: str) -> Path:
    try:
        path = Path(name).expanduser()
        if not path.is_file():
            raise InputFileError(f"There is no scene file at {path}.")
        with path.open("rb") as file:
            if not file.read(1):
                raise InputFileError(f"{path} is empty.")
    except (OSError, RuntimeError, ValueError) as error:
        raise InputFileError(f"The scene file {name} cannot be read: {error}.") from error
    return path


def _validate_mesh_file(name: str) -> Path:
    path = _validate_scene_file(name)
    if path.stat().st_size > MAX_MESH_BYTES:
        raise InputFileError(
            f"{path} is larger than {MAX_MESH_BYTES >> 20} MiB. Simplify the scene."
        )
    magic, format_name = _MAGIC_BYTES.get(path.suffix.lower(), (b"", ""))
    with path.open("rb") as file:
        if file.read(len(magic)).lower() != magic.lower():
            raise InputFileError(f"{path} is not {format_name}.")
    return path


class _SceneOptions:
    """The `key=value` pairs after a scene's `@`."""

    def __init__(self, text: str) -> None:
        pairs = (
            assignment.partition("=")
            for assignment in re.split(r",\s*(?=\w+=)", text)
            if assignment
        )
        self._remaining_values = {key.lower(): value.strip() for key, _, value in pairs}
        self._valid_keys: list[str] = []

    def pop_text(self, key: str) -> str | None:
        self._valid_keys.append(key)
        return self._remaining_values.pop(key, None)

    def pop_choice(self, key: str, choices: tuple[str, ...]) -> str | None:
        value = self.pop_text(key)
        if value is not None and value.lower() not in choices:
            raise ParameterError(
                f"Scene option {key} must be one of {', '.join(choices)}, not {value!r}."
            )
        return value and value.lower()

    def pop_number(self, key: str, minimum: float, maximum: float) -> float | None:
        if (value := self.pop_text(key)) is None:
            return None
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if not minimum <= number <= maximum:
            raise ParameterError(
                f"Scene option {key} must be a number from {minimum:g} to {maximum:g}, "
                f"not {value!r}."
            )
        return number

    def reject_unknown_options(self, name: str) -> None:
        if self._remaining_values:
            valid_options = ", ".join(sorted(self._valid_keys)) or "none"
            raise ParameterError(
                f"{name} has no option {next(iter(self._remaining_values))!r}. "
                f"It takes {valid_options}."
            )
