"""Reads the triangles, colors and labels of a .glb, .obj or .ply file, in the file's frame."""

import io
import json
import re
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray
from PIL.Image import Image

from eqa_nav.errors import EqaNavError, InputFileError
from sim_bridge.builtin.materials import MAX_TEXTURE_SIZE_PX
from sim_bridge.builtin.scene import MeshPart

MAX_TRIANGLES = 5_000_000
_LABEL_PATTERN = re.compile(r"([A-Za-z][A-Za-z_ ]*)[_.][0-9]+")
_STRUCTURE_CATEGORIES = {"wall", "floor", "ceiling"}
# Default names that exporters give to unnamed meshes.
_DEFAULT_NODE_NAMES = {
    "mesh",
    "node",
    "geometry",
    "object",
    "group",
    "material",
    "chunk",
    "cube",
    "default",
}
_GAMMA = 2.2
_COMPRESSION_EXTENSIONS = {
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_texture_basisu",
    "GOOGLE_texture_basis",
}


def read_mesh(path: Path) -> tuple[list[MeshPart], list[str]]:
    """Return the parts, and the categories of instances 1, 2, and so on."""
    try:
        parts, categories = _read_parts(path)
    except EqaNavError:
        raise
    except Exception as error:  # trimesh has no dedicated error type for a malformed file.
        raise InputFileError(f"{path} is not a readable {path.suffix} file ({error!r}).") from error
    if not parts:
        raise InputFileError(f"{path} contains no triangles. A point cloud must be meshed first.")
    return parts, categories


def _read_parts(path: Path) -> tuple[list[MeshPart], list[str]]:
    scene, names = _load_trimesh_scene(path)
    labels = {name for name in names if _LABEL_PATTERN.fullmatch(name)}
    # glTF colors are linear. The other formats use sRGB in practice.
    gamma_exponent = 1 / _GAMMA if path.suffix.lower() == ".glb" else 1.0
    parts = []
    triangle_count = 0
    instances: dict[str, int] = {}
    texture_cache: dict[int, NDArray[np.uint8]] = {}
    for node in sorted(scene.graph.nodes_geometry, key=str):
        file_from_node, geometry = scene.graph[node]
        mesh = scene.geometry[geometry]
        if not isinstance(mesh, trimesh.Trimesh) or not len(mesh.faces):
            continue
        _check_triangle_count(path, triangle_count := triangle_count + len(mesh.faces))
        label = _find_ancestor_label(scene, str(node), labels)
        instance = instances.setdefault(label, len(instances) + 1) if label else 0
        parts.append(_mesh_to_part(mesh, file_from_node, instance, gamma_exponent, texture_cache))
    return parts, [_parse_category(label) for label in instances]


def _load_trimesh_scene(path: Path) -> tuple[trimesh.Scene, list[str]]:
    """Return the scene and the node names in the file, without those that trimesh generates."""
    data = path.read_bytes()
    file_type = path.suffix.lower()[1:]
    if file_type == "glb":
        header = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
        if required_extensions := _COMPRESSION_EXTENSIONS.intersection(
            header.get("extensionsRequired", ())
        ):
            raise InputFileError(
                f"{path} uses {min(required_extensions)}. Export it without compression, "
                "or open it as habitat:PATH."
            )
        # Without a resolver, trimesh cannot follow the file's references to other files.
        scene = trimesh.load_scene(io.BytesIO(data), file_type=file_type, process=False)
        return scene, [node.get("name", "") for node in header.get("nodes", ())]
    resolver = trimesh.resolvers.FilePathResolver(str(path))
    if file_type == "ply":
        if match := re.search(rb"element face ([0-9]+)", data[:65536]):
            _check_triangle_count(path, int(match[1]))
        return trimesh.load_scene(io.BytesIO(data), file_type, resolver, process=False), []
    _check_triangle_count(path, data.count(b"\nf "))
    text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", errors="replace"))
    scene = trimesh.load_scene(
        io.StringIO(text), file_type, resolver, process=False, split_objects=True
    )
    names = [name.strip() for name in re.findall(r"^o (.*)", text, re.MULTILINE)]
    # An object with several materials is split into meshes whose names start with its name.
    object_names = set(names)
    grouped_scene = trimesh.Scene()
    for index, (name, mesh) in enumerate(scene.geometry.items()):
        words = name.split("_")
        prefixes = ("_".join(words[:word_count]) for word_count in range(len(words), 0, -1))
        if parent_name := next((prefix for prefix in prefixes if prefix in object_names), None):
            grouped_scene.graph.update(parent_name)
        grouped_scene.add_geometry(mesh, f"{index:06d}", f"{index:06d}", parent_name)
    return grouped_scene, names


def _check_triangle_count(path: Path, triangle_count: int) -> None:
    if triangle_count > MAX_TRIANGLES:
        raise InputFileError(f"{path} has over {MAX_TRIANGLES:,} triangles. Simplify the scene.")


def _parse_category(label: str) -> str:
    return re.sub(r"[_.][0-9]+$", "", label).replace("_", " ").lower()


def _find_ancestor_label(scene: trimesh.Scene, node: str, labels: set[str]) -> str | None:
    """Return the label of `node` or its nearest labeled ancestor, or None for the building."""
    parents = scene.graph.transforms.parents
    for _ in range(len(parents)):
        if node in labels and _parse_category(node) not in _DEFAULT_NODE_NAMES:
            return None if _parse_category(node) in _STRUCTURE_CATEGORIES else node
        if node not in parents:
            break
        node = str(parents[node])
    return None


def _mesh_to_part(
    mesh: trimesh.Trimesh,
    file_from_node: NDArray,
    instance: int,
    gamma_exponent: float,
    texture_cache: dict[int, NDArray[np.uint8]],
) -> MeshPart:
    faces = np.asarray(mesh.faces)
    visual = mesh.visual
    corners = trimesh.transform_points(mesh.vertices, file_from_node)[faces]
    normals = mesh.vertex_normals @ np.linalg.pinv(file_from_node[:3, :3])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    color = np.full(3, 0.6 ** (1 / _GAMMA / gamma_exponent))
    uv = None
    texture = None
    if isinstance(visual, trimesh.visual.TextureVisuals):
        factor, image = _get_base_color(visual.material)
        color = np.ones(3) if factor is None else _normalize_colors(factor)
        if "color" in visual.vertex_attributes:
            color = color * _normalize_colors(visual.vertex_attributes["color"])[faces]
        if image is not None and visual.uv is not None:
            if id(image) not in texture_cache:
                thumbnail = image.convert("RGB")
                thumbnail.thumbnail((MAX_TEXTURE_SIZE_PX, MAX_TEXTURE_SIZE_PX))
                texture_cache[id(image)] = np.array(thumbnail)
            uv = np.nan_to_num(visual.uv, posinf=0, neginf=0)[faces]
            texture = texture_cache[id(image)]
    elif isinstance(visual, trimesh.visual.ColorVisuals) and visual.kind == "face":
        color = _normalize_colors(visual.face_colors)[:, None].repeat(3, axis=1)
    elif isinstance(visual, trimesh.visual.ColorVisuals) and visual.defined:
        color = _normalize_colors(visual.vertex_colors)[faces]
    vertex_normals = np.nan_to_num(normals).astype(np.float32)[faces]
    return MeshPart(
        corners, (color**gamma_exponent).astype(np.float32), instance, vertex_normals, uv, texture
    )


def _get_base_color(
    material: trimesh.visual.material.Material,
) -> tuple[NDArray | None, Image | None]:
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        return material.baseColorFactor, material.baseColorTexture
    assert isinstance(material, trimesh.visual.material.SimpleMaterial)
    # Scanners write an arbitrary diffuse color beside a texture, so use only the texture.
    return (material.diffuse, None) if material.image is None else (None, material.image)


def _normalize_colors(colors: NDArray) -> NDArray[np.float64]:
    """Convert RGB or RGBA `colors` of any dtype to RGB in [0, 1]."""
    max_value = np.iinfo(colors.dtype).max if colors.dtype.kind in "iu" else 1.0
    return np.clip(np.nan_to_num(colors[..., :3] / max_value), 0.0, 1.0)
