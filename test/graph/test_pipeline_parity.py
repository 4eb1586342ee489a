"""The live graph and the one-process pipeline give the same result for a route and a task.

test_sim.py does the same for a question.
"""

import json

import pytest
from eqa_nav.msg import SimStatistics
from std_msgs.msg import String
from support.kitchen_scenes import create_kitchen_metadata

from eqa_lab.cli import main
from eqa_lab.launcher import GraphProcesses
from eqa_nav.job import AnswerStatus, JobRequest, JobType
from eqa_nav.ros.graph import build_sim_graph
from eqa_nav.ros.job_client import JobClient
from eqa_nav.settings import Settings

SMALL_CAMERA = {"image_width": 256, "image_height": 192}
PATH_TOLERANCE_M = 0.1


@pytest.fixture
def run_in_process(capsys, tmp_path):
    def run_command(parameters, *arguments):
        options = [f"--set={name}={value}" for name, value in parameters.items()]
        options += ["--scene", parameters["scene"], "--json", "--out", str(tmp_path)]
        assert main([*map(str, arguments), *options]) == 0
        return json.loads(capsys.readouterr().out)

    return run_command


def run_in_graph(client, parameters, request):
    """Return the job's answer, and the simulator's statistics."""
    statistics = client.record_topic(SimStatistics, "sim/tally")
    with GraphProcesses(build_sim_graph(Settings(parameters))):
        client.wait_until_ready()
        report = JobClient(client.node).submit_job(request)
        client.wait_until(report.done, 900)
    return report.result().result.answer, statistics[-1]


def test_route_has_same_result_in_graph_and_in_process(client, run_in_process, tmp_path):
    parameters = SMALL_CAMERA | {"scene": "home:2001", "start": "11.4,-1.5,0"}
    route = tmp_path / "route"
    run_in_process(parameters, "teach", route, "--through", "13.2,-1.5")
    expected = run_in_process(parameters, "follow", route, "--to", "end")
    answer, statistics = run_in_graph(
        client, parameters, JobRequest(JobType.ROUTE, "end", str(route))
    )
    assert answer.status is AnswerStatus.SUCCEEDED
    assert (answer.answer, answer.explanation) == (expected["outcome"], expected["explanation"])
    assert statistics.path_m == pytest.approx(expected["path_m"], abs=PATH_TOLERANCE_M)
    assert statistics.path_m > 1
    assert statistics.collisions == expected["collisions"] == 0


def test_task_has_same_result_in_graph_and_in_process(client, run_in_process, tmp_path):
    scene_path = tmp_path / "kitchen.json"
    scene_path.write_text(json.dumps(create_kitchen_metadata(["Pan"])))
    parameters = SMALL_CAMERA | {"scene": str(scene_path), "start": "0.3,-0.3,0"}
    parameters |= {"household": True, "objects": "known"}
    plans = client.record_topic(String, "task_plan")
    expected = run_in_process(parameters, "do", "Make coffee")
    answer, statistics = run_in_graph(client, parameters, JobRequest(JobType.TASK, "Make coffee"))
    assert answer.status is AnswerStatus.SUCCEEDED and expected["success"]
    assert answer.explanation == expected["message"]
    graph_steps = [line.split()[1:] for line in plans[-1].data.splitlines() if line[:5] == "done:"]
    assert graph_steps == expected["steps"]
    assert statistics.path_m == pytest.approx(expected["path_m"], abs=PATH_TOLERANCE_M)
    assert statistics.collisions == expected["collisions"] == 0
