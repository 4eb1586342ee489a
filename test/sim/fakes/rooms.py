"""One room containing a cabinet, in every mesh format."""

import shlex
import sys
from pathlib import Path

import numpy as np
import trimesh

SITE_DIRECTORY = Path(__file__).with_name("site")
ROOM, CABINET = BOXES = ((-3, -2, 0), (3, 2, 2.5)), ((1.5, 1.2, 0), (2.5, 2, 0.9))  # z up


def write_room(path, up_axis, floor_height_m=0.0):
    scene = trimesh.Scene()
    for name, bounds in (("wall_1", ROOM), ("cabinet_1", CABINET)):
        mesh = trimesh.creation.box(bounds=np.add(bounds, (0, 0, floor_height_m)))
        if up_axis == "y":
            mesh.apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))
        scene.add_geometry(mesh, name, name)
    (scene.to_mesh() if path.suffix == ".ply" else scene).export(path)
    return path


def write_python_wrapper(output_directory, site_directory=SITE_DIRECTORY):
    """Write a script that runs Python with `site_directory` on its path, like a conda env."""
    script_path = output_directory / "python"
    paths = f"{site_directory}:{Path(__file__).parents[3]}"
    script_path.write_text(
        f'#!/bin/sh\nPYTHONPATH={shlex.quote(paths)} exec {shlex.quote(sys.executable)} "$@"\n'
    )
    script_path.chmod(0o755)
    return script_path
