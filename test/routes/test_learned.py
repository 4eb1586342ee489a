"""The two route networks, their weight files, and the stepping and stopping rules."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.route_scenes import SMALL_FOLLOWER_ROBOT, compute_route_poses, create_route_simulator
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from eqa_lab.cli import main
from eqa_lab.routes.demonstrator import render_view
from eqa_lab.routes.discrete_rollout import step_with_sliding
from eqa_lab.routes.planner_loss import compute_planner_loss
from eqa_lab.routes.scoring import RouteMethod, score_route_task
from eqa_nav.errors import InputFileError
from eqa_nav.geometry import Pose2D
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.routes.controller_network import ControllerNetwork, compute_controller_loss
from eqa_nav.routes.learned_planner import CostPrediction, has_arrived
from eqa_nav.routes.network_weights import (
    get_route_weights_filename,
    load_route_weights,
    save_route_weights,
)
from eqa_nav.routes.patch_alignment import align_patches
from eqa_nav.routes.patches import PatchGrid
from eqa_nav.routes.planner_factory import RoutePlannerFactory
from eqa_nav.routes.planner_interface import RouteGuidance
from eqa_nav.routes.planner_network import PlannerNetwork
from eqa_nav.routes.propagation import QUERY_ORDER_INDEX, PropagationMap
from eqa_nav.routes.route import Route, compute_polyline_length
from eqa_nav.routes.waypoints import compute_discrete_step
from eqa_nav.settings import Settings
from sim_bridge.simulator import FloorPlan

PATCH_GRID = PatchGrid(320, 240)


def measure_loss_ratio(network, compute_loss, step_count):
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    losses = []
    for _ in range(step_count):
        optimizer.zero_grad()
        losses.append(compute_loss())
        losses[-1].backward()
        optimizer.step()
    return losses[-1].item() / losses[0].item()


def test_planner_network_learns_anchor_dependent_costs():
    torch.manual_seed(0)
    network = PlannerNetwork()
    tokens = torch.randn(1, 1, 4, 4, 384).expand(2, 2, -1, -1, -1)
    anchors = torch.tensor([[1, 0, 0], [1, 0, 3]])
    ramp = torch.arange(4.0).expand(2, 4, 4)
    costs = torch.stack([ramp, 3 - ramp])
    points = torch.ones(2, 2, 4, 4, 3)
    points[..., 0] = ramp
    points[0, 0, 0, 0] = torch.nan
    inputs = tokens, anchors, torch.tensor([[QUERY_ORDER_INDEX, 0]] * 2)
    targets = anchors, costs, points, torch.eye(4).expand(2, 2, 4, 4)
    assert (
        measure_loss_ratio(
            network, lambda: compute_planner_loss(network(*inputs), *targets)["loss"], 80
        )
        < 0.6
    )
    assert network(*inputs).costs[:, 0].mean(1).argmin(1).tolist() == [0, 3]


@given(st.floats(-3, 3), st.tuples(*[st.floats(-2, 2)] * 3))
def test_patch_alignment_recovers_transform_despite_outliers(yaw, translation):
    anchor_points = 4 * torch.rand(1, 1, 40, 3, generator=torch.Generator().manual_seed(0))
    transformed = Rotation.from_euler("y", yaw).apply(anchor_points[0, 0].numpy()) + translation
    frame_points = torch.from_numpy(transformed).float()[None, None]
    match_logits = 14 * torch.eye(40)
    match_logits[:8] += 13 * torch.eye(40)[-8:]
    alignment = align_patches(
        match_logits[None, None], torch.ones(1, 1, 40), frame_points, anchor_points
    )
    assert (alignment.transform_points(anchor_points) - frame_points).norm(dim=-1).max() < 0.15


def test_planner_network_flops_do_not_exceed_encoder_flops():
    network = PlannerNetwork()
    anchors = torch.zeros(1, 3, dtype=torch.long)
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        network(torch.zeros(1, 9, 16, 16, 384), anchors, torch.arange(9)[None])
    assert 1e9 < counter.get_total_flops() < 12e9


def test_discrete_step_slides_along_wall_without_penetration():
    reachable = np.zeros((100, 100), bool)
    reachable[:, :50] = True
    plan = FloorPlan(reachable.astype(np.float32), reachable, (0.0, 0.0), 0.02)
    assert step_with_sliding(plan, Pose2D(0.5, 1.0), 0.05) == Pose2D(0.55, 1.0)
    slid_pose = step_with_sliding(plan, Pose2D(0.999, 1.0, 0.8), 0.05)
    assert slid_pose.x < 1 and 1.02 < slid_pose.y < 1.05 and slid_pose.yaw == pytest.approx(0.8)


def test_controller_network_learns_from_costmap_and_is_scale_invariant():
    torch.manual_seed(0)
    network = ControllerNetwork()
    images = torch.zeros(2, 6, 64, 85, 3, dtype=torch.uint8)
    ramp = torch.arange(16.0).expand(16, 16)
    target = torch.zeros(2, 5, 4)
    costs = torch.stack([ramp, -ramp])
    target[..., 1] = torch.tensor([[0.2], [-0.2]])
    assert (
        measure_loss_ratio(
            network, lambda: compute_controller_loss(network(images, costs), target), 12
        )
        < 0.5
    )
    assert torch.allclose(network.eval()(images, costs), network(images, 3 * costs + 7), atol=1e-4)


def test_discrete_step_and_arrival_respect_paper_limits():
    assert compute_discrete_step(np.array([[0.5, 0.0]])) == (0.05, 0.0)
    assert compute_discrete_step(np.array([[-0.5, -0.1]])) == (0.0, -0.1)
    assert compute_discrete_step(np.array([[-0.5, -0.1]]), last_turn_rad=0.1) == (0.05, -0.1)
    propagation_map = PropagationMap(np.zeros((20, 16, 16)), np.zeros(20), 12, (0, 0), PATCH_GRID)
    costs = np.ones((16, 16))
    depths = np.full((12, 16), 0.5)
    costs[0, 0] = 0.1
    assert not has_arrived(propagation_map, range(8, 16), CostPrediction(costs, depths, 2.0))
    costs[9, 9] = 0.1
    assert has_arrived(propagation_map, range(8, 16), CostPrediction(costs, depths, 2.0))
    assert not has_arrived(propagation_map, range(8), CostPrediction(costs, depths, 2.0))
    assert not has_arrived(propagation_map, range(8, 16), CostPrediction(costs, 3 * depths, 2.0))
    assert has_arrived(propagation_map, range(8, 16), CostPrediction(costs, 3 * depths, 0.8))


def test_planner_uses_both_networks_on_route_without_depth(taught_route: Route, tmp_path, capsys):
    assert (
        main(["teach", str(tmp_path / "rgb"), "--images", str(taught_route.directory / "color")])
        == 0
    )
    no_weights_arguments = [
        "--scene",
        "home:0",
        "--out",
        str(tmp_path),
        "--set",
        f"route_weights={tmp_path}",
    ]
    assert main(["follow", str(tmp_path / "rgb"), *no_weights_arguments]) == 2
    assert "has no depth" in capsys.readouterr().err
    save_route_weights(ControllerNetwork(), tmp_path / get_route_weights_filename("controller"))
    with pytest.raises(InputFileError, match="PlannerNetwork"):
        load_route_weights(PlannerNetwork(), tmp_path / get_route_weights_filename("controller"))
    route = Route(
        taught_route.directory, taught_route.frame_count, taught_route.image_size, None, (), ()
    )
    factory = RoutePlannerFactory(Settings({"route_controller": "learned"}))
    planner = factory.create_planner(route, *factory.resolve_destination(route, "end"))
    pose = compute_route_poses()[0]
    view = render_view(create_route_simulator(SMALL_FOLLOWER_ROBOT), pose)
    assert planner.localize_start([view], pose) is None
    costmap = Costmap(np.zeros((80, 140), np.int8), (-2, -2), 0.05, 0)
    _, guidance = (planner.compute_guidance(view, pose, costmap) for _ in range(2))
    assert isinstance(guidance, RouteGuidance) and guidance.costs.shape == (16, 16)
    assert np.linalg.norm(guidance.path[0] - (pose.x, pose.y)) < 0.05
    assert 0 < compute_polyline_length(guidance.path) < 1.5


def test_shipped_networks_follow_route_and_stop(tmp_path):
    method = RouteMethod(
        (("route_planner", "learned"), ("route_controller", "learned")), "oracle", False
    )
    record = score_route_task(method, (1015, "validation", "imitate"), tmp_path / "view.jpg")
    assert record["success"] and record["outcome"] == "arrived"
