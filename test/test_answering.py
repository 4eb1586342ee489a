"""Each question type, answered by the full pipeline in one process."""

import copy
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from support.color_detector import (
    APARTMENT_OBJECTS,
    APARTMENT_SETTINGS,
    CLOSED_DOOR_OBJECTS,
    create_apartment_session,
    create_apartment_simulator,
)

from eqa_nav.answering.candidates import AnswerCandidate
from eqa_nav.answering.half_precision import enable_float32_compute
from eqa_nav.answering.raw_answer import RawAnswer, map_to_answer_options
from eqa_nav.answering.vlm import LocalModel, ServerModel
from eqa_nav.answering.vlm_answers import verify_color_answer
from eqa_nav.errors import ModelServerError
from eqa_nav.language.object_priors import OBJECT_PRIORS as KNOWN_THINGS
from eqa_nav.language.parser import parse_question
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.mapping.room_classification import LabeledPositions, compute_context_odds
from eqa_nav.mapping.scene import ObjectView, SceneObject
from eqa_nav.perception.color_naming import COLORS
from eqa_nav.robot import Robot
from eqa_nav.settings import AnswerParameters


class FakeVisionModel:
    def __init__(self, answer="yes", probability=0.9):
        self.reply = (answer, probability)
        self.questions = []

    def ask(self, image, question, options):
        self.questions.append((question, tuple(options)))
        return self.reply


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Is the sofa red?", "yes"),
        ("Is the couch navy or maroon?", "maroon"),
        ("What colour is the desk? A) Blue B) Dark green C) Red", "dark green"),
        ("What is the laptop on?", "desk"),
        ("Is the laptop on the sofa?", "no"),
        ("What is on the desk?", "laptop"),
        ("Which is taller, the bed or the sofa?", "sofa"),
        ("Is the suitcase bigger than the sofa?", "no"),
        ("Are the sofa and the desk the same colour?", "no"),
        ("Is there a laptop on the desk?", "yes"),
        ("Is there a green sofa?", "no"),
        ("Is the laptop closer to the sofa or the desk?", "desk"),
        ("Where is the bed?", "bedroom"),
    ],
)
def test_answerer_uses_object_memory_without_model(question, expected):
    model = FakeVisionModel()
    assert create_apartment_session(model=model).ask(question).answer.answer == expected
    assert not model.questions


def test_height_comparison_excludes_objects_on_desk():
    tall_desk_box = APARTMENT_OBJECTS["desk"][0], (*APARTMENT_OBJECTS["desk"][1][:2], 1.05)
    boxes = {name: box for name, box in APARTMENT_OBJECTS.items() if name != "laptop"} | {
        "desk": tall_desk_box
    }
    answer = (
        create_apartment_session(create_apartment_simulator(boxes))
        .ask("Which is taller, the desk or the bed?")
        .answer
    )
    assert "desk is about 0.8 m tall" in answer.explanation


@pytest.mark.parametrize(
    ("model_answer", "probability", "expected"),
    [("black", 0.9, "black"), ("black", 0.2, "white"), ("tall", 1, "white")],
)
def test_color_check_sends_original_question_to_model(model_answer, probability, expected):
    colors = tuple(0.4 * (name == "white") + 0.05 for name in COLORS)
    views = tuple(ObjectView(index, (0.2, 0.2, 0.8, 0.8), 1.0, 0.0) for index in range(5))
    scene_object = SceneObject(
        "kitchen counter", 0.4, (0.4,), (0, 0, 0), (1, 1, 1), colors, (), views
    )
    text = "What color is the countertop?"
    model = FakeVisionModel(model_answer, probability)
    raw_answer = verify_color_answer(
        RawAnswer("white", 0.18, "", views[0]),
        parse_question(text),
        [AnswerCandidate(scene_object, 0.4, 1.0, 1.0)],
        lambda _: SimpleNamespace(color=np.zeros((120, 160, 3), np.uint8)),
        model,
    )
    assert raw_answer.answer == expected
    assert model.questions == [(text, ())] * 3


def test_answerer_names_current_room():
    assert (
        create_apartment_session(start="3.2,0.8,0").ask("What room is this?").answer.answer
        == "bedroom"
    )


def test_count_covers_every_room():
    second_suitcase = {"suitcase#2": ((5.3, 1.3, 0), (5.8, 1.65, 0.7))}
    assert (
        create_apartment_session(create_apartment_simulator(APARTMENT_OBJECTS | second_suitcase))
        .ask("How many suitcases are there?")
        .answer.answer
        == "2"
    )


def test_closed_door_prevents_negative_answer_and_exact_count():
    robot_session = create_apartment_session(
        create_apartment_simulator(APARTMENT_OBJECTS | CLOSED_DOOR_OBJECTS)
    )
    answer = robot_session.ask("Is there a bed?").answer
    assert (answer.answer, answer.confidence) == ("", 0)
    assert "door is shut" in answer.explanation
    assert robot_session.ask("How many suitcases do I have?").answer.answer == "at least 1"
    assert robot_session.ask("Is there a bed? A) yes B) no").answer.answer == ""


def test_comparison_distinguishes_table_from_desk():
    question = parse_question("Is the table bigger than the desk?")
    assert map_to_answer_options({"table": 0.1, "desk": 0.9}, question)["no"] == pytest.approx(0.9)


def test_session_accepts_question_after_model_failure():
    class FailingModel:
        def ask(self, image, question, options):
            raise ModelServerError("The server is down.")

    robot_session = create_apartment_session(model=FailingModel())
    with pytest.raises(ModelServerError, match="down"):
        robot_session.ask("What is the sofa made of?")
    assert robot_session.ask("Is the sofa red?").answer.answer == "yes"


def test_dark_room_prevents_negative_answer():
    boxes = {name: box for name, box in APARTMENT_OBJECTS.items() if name != "bed"}
    answer = (
        create_apartment_session(create_apartment_simulator(boxes, dark_from_x=2.5))
        .ask("Is there a bed?")
        .answer
    )
    assert answer.answer == ""
    assert "too dark" in answer.explanation


def test_exhausted_budget_prevents_negative_answer():
    answer = create_apartment_session(max_job_distance=0.3).ask("Is there a piano?").answer
    assert answer.answer == ""
    assert "not seen all" in answer.explanation


def test_explanation_mentions_multiple_matches():
    second_suitcase = {"suitcase#2": ((-1.8, -0.5, 0), (-1.45, 0.0, 0.7))}
    assert (
        "2 things fit"
        in create_apartment_session(create_apartment_simulator(APARTMENT_OBJECTS | second_suitcase))
        .ask("What color is the suitcase?")
        .answer.explanation
    )


def test_state_answer_requires_confident_model():
    model = FakeVisionModel("open")
    assert (
        create_apartment_session(model=model).ask("Is the laptop open or closed?").answer.answer
        == "open"
    )
    assert model.questions == [("Is the laptop open or closed?", ("open", "closed"))]
    assert (
        create_apartment_session(model=FakeVisionModel("yes", 0.52))
        .ask("Is the laptop on?")
        .answer.answer
        == ""
    )


def test_answerer_reports_camera_too_low_for_top_surface():
    low_camera = {"camera_height": 0.4, "camera_tilt": 0.1}
    answer = (
        create_apartment_session(
            create_apartment_simulator(
                robot=APARTMENT_SETTINGS.with_overrides(**low_camera)[Robot]
            ),
            model=FakeVisionModel(),
            **low_camera,
        )
        .ask("Is the desk tidy?")
        .answer
    )
    assert answer.answer == ""
    assert "too low" in answer.explanation


def test_open_question_uses_model_with_limited_confidence():
    answer = (
        create_apartment_session(model=FakeVisionModel("cosy", 1.0))
        .ask("How does it all seem to you?")
        .answer
    )
    assert answer.answer == "cosy"
    assert 0 < answer.confidence < 0.8


def test_local_model_answers_from_image():
    image = Image.new("RGB", (256, 256), "white")
    ImageDraw.Draw(image).ellipse((50, 50, 206, 206), "red")
    model = LocalModel(AnswerParameters().vlm_model)
    assert model.ask(image, "What color is the <image> circle?", ("navy blue", "red"))[0] == "red"
    assert "circle" in model.ask(image, "What shape is this?", ())[0]


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request_bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            status, body = replies.pop(0)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    request_bodies = []
    replies = []
    http_server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=http_server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{http_server.server_port}/v1", request_bodies, replies
    http_server.shutdown()
    http_server.server_close()


def test_server_model_returns_answer(server):
    url, request_bodies, replies = server
    replies.append(
        (200, json.dumps({"choices": [{"message": {"content": "Leather. It shines."}}]}))
    )
    answer = (
        create_apartment_session(vlm_server=url, vlm_model="mine")
        .ask("What is the sofa made of?")
        .answer
    )
    assert answer.answer == "leather"
    assert request_bodies[0]["model"] == "mine"


@pytest.mark.parametrize(
    "reply",
    [
        (500, "yes"),
        (307, ""),
        (200, "yes"),
        (200, '{"choices": []}'),
        (200, '{"choices": [{"message": {"content": "Sorry"}}]}'),
    ],
)
def test_server_model_raises_on_invalid_response(server, reply):
    url, request_bodies, replies = server
    replies.append(reply)
    with pytest.raises(ModelServerError, match="failed"):
        ServerModel(url, "mine").ask(Image.new("RGB", (8, 8)), "Is it on?", ("yes", "no"))
    assert len(request_bodies) == 1


def test_context_odds_penalize_label_inconsistent_with_neighbors():
    def make_object(label, x):
        return SceneObject(label, 0.9, (), (x, 1.0, 0.4), (1.0, 1.0, 0.8), (), (), ())

    costmap = Costmap(np.zeros((80, 80), np.int8), (0.0, 0.0), 0.05, 0.0)
    names = list(KNOWN_THINGS)
    desk_index = names.index("desk")
    table_index = names.index("dining table")
    room_labels = np.ones((80, 80), np.uint8)
    (odds_alone,) = compute_context_odds(
        LabeledPositions.from_objects([make_object("dining table", 1.0)]), costmap, room_labels
    )
    odds_beside_bed, _ = compute_context_odds(
        LabeledPositions.from_objects([make_object("dining table", 1.0), make_object("bed", 2.0)]),
        costmap,
        room_labels,
    )
    assert odds_alone == pytest.approx(1)
    assert odds_beside_bed[table_index] < 0.6 * odds_beside_bed[desk_index]


def test_half_precision_weights_give_float32_outputs():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.LayerNorm(8)).bfloat16()
    float32_model = copy.deepcopy(model).float()
    inputs = torch.randn(3, 8)
    enable_float32_compute(model)
    assert torch.equal(model(inputs), float32_model(inputs))
    assert any(parameter.dtype == torch.bfloat16 for parameter in model.parameters())
