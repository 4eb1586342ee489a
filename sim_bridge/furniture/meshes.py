"""Converts a library's OBJ model to scaled mesh parts with smooth normals."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import trimesh
from numpy.typing import NDArray
from PIL import Image
from scipy import sparse

from sim_bridge.builtin.scene import MeshPart, compute_area_vectors
from sim_bridge.furniture.source import FurnitureLibraryEntry

_TEXTURE_SIZE_PX = 256
_CREASE_COSINE = 0.75  # Faces that meet at a sharper angle keep their edge.
_MODEL_FROM_OBJ = np.array([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])  # OBJ models are Y-up and face +z.
_ALPHA_THRESHOLD = 127  # Texels with a higher alpha are opaque.
_MAX_PLACEHOLDER_SIZE_PX = 2  # A texture this small is replaced by the diffuse color.


def read_model_parts(
    entry: FurnitureLibraryEntry, size_m: NDArray[np.float64], min_opacity: float
) -> list[MeshPart]:
    """Return one part per material, scaled to `size_m` (width, depth, height) and facing +y."""
    directory, _, model_filename = entry.properties["model"][1:].rpartition("/")
    with zipfile.ZipFile(entry.library) as archive:
        files = {
            name.removeprefix(f"{directory}/"): io.BytesIO(archive.read(name))
            for name in archive.namelist()
            if name.startswith(f"{directory}/")
        }
    scene = trimesh.load(
        files[model_filename],
        file_type="obj",
        resolver=trimesh.resolvers.ZipResolver(files),
        force="scene",
        process=False,
    )
    assert isinstance(scene, trimesh.Scene)
    model_rotation = np.array(
        entry.properties.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float
    )
    rotation = _MODEL_FROM_OBJ @ model_rotation.reshape(3, 3)
    parts = [
        part
        for mesh in scene.geometry.values()
        if (part := _extract_opaque_part(mesh, rotation, min_opacity))
    ]
    points = np.concatenate([part.corners for part in parts]).reshape(-1, 3)
    low = points.min(axis=0)
    high = points.max(axis=0)
    scaled_parts = []
    for part in parts:
        corners = ((part.corners - low) / (high - low) - (0.5, 0.5, 0.0)) * size_m
        scaled_parts.append(
            replace(part, corners=corners, normals=_compute_smooth_normals(corners))
        )
    return scaled_parts


def _extract_opaque_part(
    mesh: trimesh.Trimesh, rotation: NDArray[np.float64], min_opacity: float
) -> MeshPart | None:
    """Omit transparent glass and alpha-masked faces, since rays stop at the first triangle."""
    material = getattr(mesh.visual, "material", None)
    uv = getattr(mesh.visual, "uv", None)
    corners = (mesh.vertices @ rotation.T)[mesh.faces]
    if material is None:
        return MeshPart(corners, np.full(3, 0.8))
    if float(np.ravel(material.kwargs.get("d", 1.0))[0]) < min_opacity:
        return None
    if material.image is None or uv is None or max(material.image.size) <= _MAX_PLACEHOLDER_SIZE_PX:
        return MeshPart(corners, material.diffuse[:3] / 255)
    texture_size = (_TEXTURE_SIZE_PX, _TEXTURE_SIZE_PX)
    image = np.array(material.image.convert("RGBA").resize(texture_size, Image.Resampling.BILINEAR))
    uv = uv[mesh.faces]
    column, row = ((uv.mean(axis=1) * (1, -1) * _TEXTURE_SIZE_PX).astype(int) % _TEXTURE_SIZE_PX).T
    opaque_texels = image[..., 3] > _ALPHA_THRESHOLD
    opaque_faces = image[row, column, 3] > _ALPHA_THRESHOLD
    if not opaque_faces.any():
        return None
    image[~opaque_texels] = image[opaque_texels].mean(axis=0)
    return MeshPart(
        corners[opaque_faces], np.ones(3), uv=uv[opaque_faces], texture=image[..., :3].copy()
    )


def _compute_smooth_normals(corners: NDArray[np.floating]) -> NDArray[np.float64]:
    """Average, at each corner, the normals of the faces that meet there without a crease."""
    _, vertex_indices = trimesh.grouping.unique_rows(corners.reshape(-1, 3), digits=5)
    areas = np.repeat(compute_area_vectors(corners), 3, axis=0)
    unit_normals = trimesh.unitize(areas)
    incidence = sparse.csr_matrix(
        (np.ones(len(vertex_indices)), (np.arange(len(vertex_indices)), vertex_indices))
    )
    pairs = (incidence @ incidence.T).tocoo()
    cosines = np.einsum("ij,ij->i", unit_normals[pairs.row], unit_normals[pairs.col])
    pairs.data = np.sign(cosines) * (np.abs(cosines) > _CREASE_COSINE)
    return trimesh.unitize(pairs @ areas).reshape(-1, 3, 3)
