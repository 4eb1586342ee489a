"""Benchmark: the paper's PointNet++ encoder on 16,384 points, against PyTorch Geometric."""

import copy
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from eqa_lab.benchmarks.frames import render_start_frame
from eqa_lab.benchmarks.harness import SpeedBenchmark
from eqa_nav.geometry import Pose2D
from eqa_nav.pointcloud_eqa.clouds import MAX_POINTS, PointCloud, create_cloud_from_depth
from eqa_nav.pointcloud_eqa.fused_pointnet import has_bf16, optimize_for_inference
from eqa_nav.pointcloud_eqa.pointnet import MAX_GROUP_SIZE, PointNet
from eqa_nav.settings import DetectorParameters, Settings

_RELATIVE_TOLERANCE = 1e-3  # Norm of the difference over the norm of the baseline's output.
_TARGET_SPEEDUP = 5.0


def _create_baseline_encoder(model: PointNet, cloud: PointCloud) -> Callable[[], Tensor] | None:
    """Return an encoder that runs `model`'s weights in PointNetConv, or None if it is missing.

    It uses torch-cluster's compiled sampling and search. One k-nearest-neighbor search serves all
    radii of a level. `radius` would keep arbitrary points of a dense ball, which is a different
    network.
    """
    try:
        from torch_cluster import fps, knn
        from torch_geometric.nn import PointNetConv
    except (ImportError, OSError):
        return None
    levels = []
    for level in model.levels:
        convolutions = [PointNetConv(add_self_loops=False) for _ in level.scales]
        for convolution, scale in zip(convolutions, level.scales, strict=True):
            convolution.local_nn = layers = copy.deepcopy(scale.layers)
            layers[0].weight = nn.Parameter(
                scale.compute_first_weights().roll(-3, dims=1)
            )  # offsets last
        levels.append((level.count, list(zip(level.radii, convolutions, strict=True))))

    @torch.inference_mode()
    def encode_cloud() -> Tensor:
        points = torch.from_numpy(cloud.xyz)
        features = torch.from_numpy(cloud.rgb) / 255
        for center_count, scales in levels:
            centers = points[
                fps(points, ratio=min(center_count / len(points), 1.0), random_start=False)
            ]
            edges = knn(points, centers, MAX_GROUP_SIZE).flip(0)
            lengths = (points[edges[0]] - centers[edges[1]]).norm(dim=1)
            scale_features = [
                convolution((features, None), (points, centers), edges[:, lengths <= radius])
                for radius, convolution in scales
            ]
            points = centers
            features = torch.cat(scale_features, dim=1)
        global_features = model.summary(torch.cat([points, features], dim=1)).amax(dim=0)
        return torch.cat([global_features, model.sparsity.weight[-1]])[None]

    return encode_cloud


def create_benchmark(settings: Settings) -> SpeedBenchmark[Tensor]:
    """Use random weights, with batch norms fitted to the cloud so that every layer contributes."""
    torch.set_num_threads(settings[DetectorParameters].detector_threads or torch.get_num_threads())
    torch.manual_seed(0)
    cloud = create_cloud_from_depth(render_start_frame(settings), Pose2D(), MAX_POINTS)[0]
    model = PointNet()
    for module in model.requires_grad_(False).modules():
        if isinstance(module, nn.BatchNorm1d):
            module.momentum = 1.0
    model.forward([cloud])
    optimize_model = partial(optimize_for_inference, model.eval(), torch.device("cpu"))
    return SpeedBenchmark(
        description=f"The paper's PointNet++ on {len(cloud.xyz):,} points, fp32",
        implementation=partial(optimize_model().forward, [cloud]),
        baseline_name="PyTorch Geometric",
        baseline=_create_baseline_encoder(model, cloud),
        compute_difference=lambda actual, baseline: float(
            (actual - baseline).norm() / baseline.norm()
        ),
        tolerance=_RELATIVE_TOLERANCE,
        target_speedup=_TARGET_SPEEDUP,
        install_hint="It needs torch_geometric and torch_cluster: see docs/paper.md.",
        variants={"bf16": partial(optimize_model(torch.bfloat16).forward, [cloud])}
        if has_bf16()
        else {},
    )
