"""Half an hour of questions in one home, in simulated time."""

import itertools

import psutil
import pytest

from eqa_lab.launcher import GraphProcesses
from eqa_nav.ros.graph import build_sim_graph
from eqa_nav.sensors.timestamps import stamp_to_seconds
from eqa_nav.settings import Settings

TARGET_NAMES = [
    "bed",
    "stove",
    "sofa",
    "laundry basket",
    "washing machine",
    "television",
    "bookshelf",
    "mug",
]
DURATION_S = 1800


@pytest.mark.slow
def test_node_memory_usage_is_bounded(client, detector):
    settings = Settings(
        {"scene": "home:1001", "image_width": 160, "image_height": 120, "detector_patches": 48}
    )
    samples = []
    with GraphProcesses(build_sim_graph(settings)) as processes:
        client.wait_until_ready()
        for target_name in itertools.cycle(TARGET_NAMES):
            client.wait_for_result(client.send_question(f"What color is the {target_name}?"), 1200)
            memory_mb = {
                name: psutil.Process(process.pid).memory_full_info().uss >> 20
                for name, process in processes.running.items()
            }
            samples.append((stamp_to_seconds(client.jobs[-1].header.stamp), memory_mb))
            print(f"{samples[-1][0]:.0f} s: {memory_mb}", flush=True)
            if samples[-1][0] > DURATION_S:
                break
    for name in processes.running:
        first_half_peak_mb = max(
            memory_mb[name]
            for stamp, memory_mb in samples
            if stamp <= max(DURATION_S / 2, samples[0][0])
        )
        assert samples[-1][1][name] < 1.03 * first_half_peak_mb + 5, name
