"""Household tasks through the live graph."""

import json
import time

import pytest
import rclpy
from eqa_nav.action import DoTask, Interact
from eqa_nav.srv import GetItems
from rclpy.action import ActionClient, ActionServer
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String
from support.kitchen_scenes import create_kitchen_metadata

from eqa_lab.launcher import GraphProcesses
from eqa_nav.ros import topics
from eqa_nav.ros.graph import build_sim_graph
from eqa_nav.ros.node import StageNode
from eqa_nav.ros.task_clients import TaskClients
from eqa_nav.settings import Settings, TaskParameters
from eqa_nav.tasks.interaction import Interaction, InteractionStatus, TaskAction


def test_do_task_makes_coffee_from_dialogue_and_supports_cancellation(client, tmp_path):
    scene_path = tmp_path / "kitchen.json"
    scene_path.write_text(json.dumps(create_kitchen_metadata(["Pan"])))
    values = {"scene": str(scene_path), "household": True, "objects": "known", "confirm": "always"}
    sim_values = {"image_width": 256, "image_height": 192, "start": "0.3,-0.3,0"}
    task_client = ActionClient(client.node, DoTask, "do_task")
    statuses = []

    def send_task(dialogue):
        goal = DoTask.Goal(dialogue=dialogue)
        future = task_client.send_goal_async(
            goal, lambda message: statuses.append(message.feedback.status)
        )
        client.wait_until(future.done)
        return future.result()

    def wait_for_prompt(expected_text):
        client.wait_until(lambda: prompts and expected_text in prompts[-1].data, 900)

    with GraphProcesses(build_sim_graph(Settings(values | sim_values | {"max_job_time": 80000.0}))):
        prompts = client.record_topic(String, "task_prompt", topics.LATCHED_QOS)
        client.wait_until(
            lambda: task_client.server_is_ready() and client.jobs and not client.jobs[-1].note, 900
        )
        answer_publisher = client.create_connected_publisher(String, "task_answer")
        rejected_result = client.wait_for_result(send_task("Sing me a song"), 600)
        assert rejected_result.refused and "not a household task" in rejected_result.explanation

        goal_handle = send_task(
            "Driver: How can I help?\nCommander: A coffee, please. The mug is dirty."
        )
        for expected_text in ("switch on the faucet", "pour", "switch on the coffee machine"):
            wait_for_prompt(expected_text)
            answer_publisher.publish(String(data="yes"))
        assert client.wait_for_result(goal_handle, 900).success
        assert "open the cabinet" in statuses
        objects_client = client.node.create_client(GetItems, "sim/get_items")
        client.wait_until(objects_client.service_is_ready)
        response_future = objects_client.call_async(GetItems.Request())
        client.wait_until(response_future.done)
        objects_by_type = {
            object_state.object_type: object_state
            for object_state in response_future.result().items
        }
        assert (objects_by_type["Mug"].liquid, objects_by_type["Mug"].dirty) == ("coffee", False)
        assert not any(object_state.on for object_state in objects_by_type.values())

        goal_handle = send_task("Put the plate away")
        wait_for_prompt("Where should I put the plate?")
        goal_handle.cancel_goal_async()
        assert not client.wait_for_result(goal_handle, 600).success
        client.wait_until(lambda: not prompts[-1].data)
    task_client.destroy()


@pytest.fixture
def node():
    rclpy.init()
    node = StageNode("plan_executor")
    executor = SingleThreadedExecutor()
    executor.add_node(node)

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            executor.spin_once(timeout_sec=0.02)

    node.wait_until = wait_until
    yield node
    node.destroy_node()
    rclpy.shutdown()


def test_task_clients_fall_back_to_person_and_do_not_retry_after_timeout(node):
    task_clients = TaskClients(node, TaskParameters(interact_timeout=0.5))
    step = Interaction(TaskAction.OPEN, "Fridge")
    prompts = []
    goals = []
    answer_publisher = node.create_publisher(String, "task_answer", 10)
    node.create_subscription(
        String, "task_prompt", lambda message: prompts.append(message.data), topics.LATCHED_QOS
    )
    effect = task_clients.create_job_callbacks("job").request_interaction(step)
    node.wait_until(lambda: prompts and answer_publisher.get_subscription_count())
    assert prompts[0].startswith("Please open the fridge") and not effect.done()
    answer_publisher.publish(String(data="Done."))
    node.wait_until(effect.done)
    assert effect.result().status is InteractionStatus.DONE

    server = ActionServer(node, Interact, "interact", print, handle_accepted_callback=goals.append)
    node.wait_until(task_clients.has_manipulator)
    effect = task_clients.create_job_callbacks("job").request_interaction(step)
    node.wait_until(lambda: effect.done() and goals)
    assert effect.result().status is InteractionStatus.UNKNOWN and len(goals) == 1
    server.destroy()
