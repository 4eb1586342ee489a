"""The point-cloud paper's models in the live graph."""

from support.toy_experiment import get_shared_output_directory, run_toy_command

from eqa_lab.launcher import GraphProcesses
from eqa_nav import msg
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointStore
from eqa_nav.ros.codec import decode_message
from eqa_nav.ros.graph import build_sim_graph
from eqa_nav.ros.pointcloud_eqa import ENCODED_QUESTION_TOPIC, FEATURES_TOPIC
from eqa_nav.settings import Settings

NAVIGATOR = "M+PC+Q"
ANSWERER = "attention+PC+Q"


def test_learned_navigator_and_answerer_use_perception_node_features(
    client, detector, tmp_path_factory
):
    output_directory = get_shared_output_directory(tmp_path_factory)
    run_toy_command(output_directory, "train", "navigator", NAVIGATOR)
    run_toy_command(output_directory, "train", "answerer", ANSWERER)
    checkpoints = CheckpointStore(output_directory / "paper-toy" / "weights")
    models = {
        "policy": NAVIGATOR,
        "answerer": ANSWERER,
        "paper_weights": str(checkpoints.directory),
    }
    # Simulated time advances during feature encoding, however long that takes.
    limits = {"max_actions": 4, "max_job_time": 3600.0, "detector_patches": 16}
    with GraphProcesses(build_sim_graph(Settings({"scene": "home:2000"} | models | limits))):
        features = client.record_topic(msg.Features, FEATURES_TOPIC.name, FEATURES_TOPIC.qos)
        encoded_questions = client.record_topic(msg.EncodedQuestion, ENCODED_QUESTION_TOPIC.name)
        client.wait_until(lambda: client.jobs and not client.jobs[-1].note, 900)
        client.wait_until_ready()
        answer = client.wait_for_result(client.send_question("What colour is the couch?"), 900)
        (publisher,) = client.node.get_publishers_info_by_topic(f"/{FEATURES_TOPIC.name}")
        count_result = client.wait_for_result(client.send_question("How many chairs are there?"))

    from eqa_nav.pointcloud_eqa.inference import TrainedAnswerer, TrainedNavigator

    views = [decode_message(FEATURES_TOPIC.value_type, message) for message in features]
    question = "What color is the sofa?"
    expected_answer, expected_confidence = TrainedAnswerer(checkpoints, ANSWERER).predict_answer(
        question, views
    )
    assert publisher.node_name == "point_cloud_perception"
    assert answer.answer == expected_answer and abs(answer.confidence - expected_confidence) < 1e-5
    assert answer.explanation.endswith(
        (f"{NAVIGATOR} took 4 actions.", f"{NAVIGATOR} chose to stop.")
    )
    expected_encoding = TrainedNavigator(checkpoints, NAVIGATOR).encode_question(question)
    assert (
        abs(
            decode_message(ENCODED_QUESTION_TOPIC.value_type, encoded_questions[0]).encoding
            - expected_encoding
        ).max()
        < 1e-5
    )
    assert views[-1].points.any()
    assert count_result.refused and "only says what color" in count_result.explanation
