"""Benchmark: one step of the learned route planner, with and without cached frame tokens."""

import tempfile
from pathlib import Path

import numpy as np

from eqa_lab.benchmarks.harness import SpeedBenchmark
from eqa_lab.routes.demonstrator import render_view, sample_route_endpoints, teach_route
from eqa_lab.routes.protocol import RouteHome
from eqa_nav.perception.openvino_runtime import has_bf16
from eqa_nav.routes.encoder import PatchEncoder
from eqa_nav.routes.learned_planner import CostPredictor
from eqa_nav.routes.patches import PatchCosts
from eqa_nav.routes.place_recognition import SUBMAP_SIZE
from eqa_nav.routes.planner_factory import RoutePlannerFactory
from eqa_nav.routes.propagation import Anchor
from eqa_nav.routes.writer import RouteWriter
from eqa_nav.settings import DetectorParameters, Settings

_COST_TOLERANCE = 1e-4
_TARGET_SPEEDUP = 4.0


def create_benchmark(settings: Settings) -> SpeedBenchmark[PatchCosts]:
    """Both implementations run the same encoder and trunk, so their costmaps must agree."""
    home = RouteHome(1000, "validation")
    route_directory = tempfile.TemporaryDirectory()
    poses = home.floor.plan_teach_poses(
        sample_route_endpoints(home.floor, np.random.default_rng(0))
    )[:SUBMAP_SIZE]
    route = teach_route(home.teacher, poses, RouteWriter(Path(route_directory.name)))
    query_image = render_view(home.follower, poses[3]).color
    submap = tuple(range(SUBMAP_SIZE))
    planner_factory = RoutePlannerFactory(settings)
    thread_count = settings[DetectorParameters].detector_threads
    network = planner_factory.planner_network
    encoder = PatchEncoder(planner_factory.encoder.model, thread_count, "f32")
    cached_predictor = CostPredictor(route, network, encoder)
    bf16_predictor = planner_factory.create_predictor(route)

    # The default argument keeps the temporary directory alive as long as the closure.
    def predict_costs(
        predictor: CostPredictor, _directory_reference: object = route_directory
    ) -> PatchCosts:
        return predictor.predict_costs(query_image, submap, Anchor(SUBMAP_SIZE - 1, (10, 8))).costs

    return SpeedBenchmark(
        "A query and eight taught frames to a 16x16 costmap, fp32",
        lambda: predict_costs(cached_predictor),
        "encoding all nine frames at each step",
        lambda: predict_costs(CostPredictor(route, network, encoder)),
        lambda actual, baseline: float(np.abs(actual - baseline).max()),
        tolerance=_COST_TOLERANCE,
        target_speedup=_TARGET_SPEEDUP,
        variants={"bf16": lambda: predict_costs(bf16_predictor)} if has_bf16() else {},
    )
