"""PointNet++ and its losses, compared with brute-force reference implementations."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eqa_lab.pointcloud_eqa import earth_mover
from eqa_lab.pointcloud_eqa.point_decoders import (
    PointPretraining,
    compute_level_interpolations,
    interpolate_features,
)
from eqa_nav.errors import ParameterError, SensorDataError
from eqa_nav.pointcloud_eqa.clouds import PointCloud
from eqa_nav.pointcloud_eqa.fused_pointnet import optimize_for_inference
from eqa_nav.pointcloud_eqa.neighbors import compute_interpolation_weights, sample_and_group_points
from eqa_nav.pointcloud_eqa.pointnet import MAX_GROUP_SIZE, PointNet

CPU = torch.device("cpu")


@st.composite
def draw_points(draw, max_count=400):
    """Draw a volumetric, planar or single-position cloud, optionally on a lattice for ties."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    xyz = rng.random((draw(st.integers(1, max_count)), 3)) * draw(
        st.sampled_from([1, (2, 1, 0), 0])
    )
    return (xyz.round(1) if draw(st.booleans()) else xyz).astype(np.float32)


def create_cloud(point_count, seed=0):
    rng = np.random.default_rng(seed)
    xyz = (rng.random((point_count, 3)) * (2, 2, 0.1)).astype(np.float32)
    return PointCloud(xyz, rng.integers(256, size=(point_count, 3), dtype=np.uint8))


def compute_squared_distances(source, target):
    return ((source[:, None] - target) ** 2).sum(axis=2)


def fit_batch_norm(model):
    """Accumulate nontrivial batch normalization statistics, then freeze `model`."""
    with torch.no_grad():
        for _ in range(20):
            model([create_cloud(model.points, 9)])
    return model.eval().requires_grad_(False)


@given(draw_points(), st.integers(1, 80))
def test_sampling_selects_the_farthest_point(xyz, centroid_count):
    centroid_indices, _ = sample_and_group_points(xyz, centroid_count, [0.1], 4)
    assert centroid_indices[0] == 0 and len(centroid_indices) == min(centroid_count, len(xyz))
    for index in range(1, len(centroid_indices)):
        squared_distances = compute_squared_distances(xyz, xyz[centroid_indices[:index]]).min(
            axis=1
        )
        assert squared_distances[centroid_indices[index]] == squared_distances.max()


@given(draw_points(), st.integers(1, 40), st.lists(st.floats(0.01, 2), min_size=1, max_size=3))
def test_grouping_selects_the_nearest_points_within_the_radius(xyz, max_neighbors, radii):
    centroid_indices, scales = sample_and_group_points(xyz, 20, radii, max_neighbors)
    for radius, groups in zip(radii, scales, strict=True):
        actual = np.split(groups.members, groups.sizes.cumsum()[:-1])
        for row, members in zip(
            compute_squared_distances(xyz[centroid_indices], xyz), actual, strict=True
        ):
            nearest = np.argsort(row, kind="stable")[:max_neighbors]
            assert sorted(members) == sorted(nearest[row[nearest] <= np.float32(radius**2)])


@given(st.integers(1, 30), st.integers(1, 30))
def test_interpolation_weights_three_neighbors_by_inverse_distance(reference_count, query_count):
    sources = create_cloud(reference_count).xyz
    targets = create_cloud(query_count, 1).xyz
    values = torch.arange(2.0 * reference_count).view(reference_count, 2)
    actual = interpolate_features(
        values, tuple(map(torch.from_numpy, compute_interpolation_weights(sources, targets)))
    )
    for row, distances in zip(
        actual, np.sqrt(compute_squared_distances(targets, sources)), strict=True
    ):
        nearest = np.argsort(distances)[:3]
        expected = np.average(values.numpy()[nearest], axis=0, weights=1 / distances[nearest])
        assert np.allclose(row, expected, atol=1e-3)


def test_encoder_matches_a_loop_over_groups():
    torch.manual_seed(0)
    model = fit_batch_norm(PointNet(300, shrink=16))
    cloud = create_cloud(300)
    xyz = torch.tensor(cloud.xyz)
    features = torch.tensor(cloud.rgb) / 255
    for level in model.levels:
        centers = xyz[sample_and_group_points(xyz.numpy(), level.count, [1], 1)[0]]
        rows = []
        for center, scale in itertools.product(centers, level.scales):
            distances = (xyz - center).norm(dim=1)
            neighbor_indices = [
                i
                for i in distances.argsort()[:MAX_GROUP_SIZE].tolist()
                if distances[i] <= scale.radius
            ]
            group = torch.cat(
                [(xyz[neighbor_indices] - center) / scale.radius, features[neighbor_indices]], dim=1
            )
            rows.append(scale.layers(group).amax(dim=0))
        xyz = centers
        features = torch.cat(rows).view(len(centers), -1)
    expected = model.summary(torch.cat([xyz, features], dim=1)).amax(dim=0)
    assert expected.max() > 0.1
    for encoder in (model, optimize_for_inference(model, CPU)):
        assert torch.allclose(encoder([cloud])[0, :-32], expected, atol=1e-3)


def test_encoder_output_is_independent_of_batching():
    torch.manual_seed(0)
    model = PointNet().eval().requires_grad_(False)
    fused = optimize_for_inference(model, CPU)
    sizes = [0, 1, 2, 70, 3277, 16384]
    clouds = [create_cloud(size) for size in sizes]
    batched = model(clouds)
    assert (
        batched.shape == (6, 1056)
        and not batched[0, :1024].any()
        and batched[1:, :1024].any(1).all()
    )
    assert torch.equal(batched[:, 1024:], model.sparsity.weight[[0, 0, 0, 0, 1, 4]])
    assert torch.allclose(batched, torch.cat([fused([cloud]) for cloud in clouds]), atol=1e-5)
    with pytest.raises(ParameterError, match="16385 points"):
        model([create_cloud(16385)])
    with pytest.raises(SensorDataError, match="not finite"):
        model([PointCloud(np.full((1, 3), np.nan, np.float32), np.zeros((1, 3), np.uint8))])


def test_propagation_head_matches_the_unbatched_reference(monkeypatch):
    monkeypatch.setattr("eqa_lab.pointcloud_eqa.point_decoders.has_bf16", bool)
    torch.manual_seed(0)
    model = PointPretraining(PointNet(200, shrink=16), 8).eval().requires_grad_(False)
    clouds = [create_cloud(200), create_cloud(40, 1)]
    encoding, levels = model.encoder.encode_levels(clouds[1:])
    for head, batched in zip((model.segmentation, model.color), model(clouds), strict=False):
        features = encoding
        for stage, skip, level, level_weights in zip(
            head.stages, head.skips, levels[::-1], compute_level_interpolations(levels), strict=True
        ):
            features = stage(
                torch.cat(
                    [interpolate_features(features, level_weights), *[level.rows[:, 3:]] * skip], 1
                )
            )
        assert torch.allclose(batched[200:], head.last(features), atol=1e-5)


@given(st.integers(0, 1000), st.integers(1, 6))
def test_earth_movers_distance_is_the_minimum_over_matchings(seed, point_count):
    source, target = (torch.tensor(create_cloud(point_count, seed + i).xyz) for i in (0, 1))
    orders = torch.tensor(list(itertools.permutations(range(point_count))))
    min_distance = (source - target[orders]).norm(dim=2).mean(dim=1).min()
    assert torch.isclose(
        earth_mover.compute_earth_movers_distance(source[None], target[None]), min_distance
    )


def test_earth_movers_distance_approximation_is_an_upper_bound(monkeypatch):
    source, target = (torch.tensor(create_cloud(401, seed).xyz)[None] for seed in (0, 1))
    exact = earth_mover.compute_earth_movers_distance(source, target)
    monkeypatch.setattr(earth_mover, "MAX_EXACT_POINTS", 110)
    assert sorted(earth_mover.compute_matching(source[0].numpy(), target[0].numpy())) == list(
        range(401)
    )
    assert exact <= earth_mover.compute_earth_movers_distance(source, target) < 1.5 * exact
