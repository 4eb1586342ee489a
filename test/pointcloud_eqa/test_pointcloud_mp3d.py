"""Habitat's MP3D-EQA files."""

import json
import math
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from eqa_lab.pointcloud_eqa.mp3d import read_mp3d, write_mp3d
from eqa_nav.errors import InputFileError
from eqa_nav.pointcloud_eqa.actions import DiscreteAction


def create_habitat_file(angle_rad=0.0):
    rotation = Rotation.from_euler("y", angle_rad).as_quat().tolist()
    point = {"position": [1.0, 2.5, 3.0], "rotation": rotation}
    episode = {
        "episode_id": 7,
        "scene_id": "mp3d/a/a.glb",
        "start_position": point["position"],
        "start_rotation": rotation,
        "goals": [{"position": [4, 3, 5], "object_id": 12, "view_points": None}],
        "question": {"question_text": "what color is the bed ?", "answer_text": "Tan"},
        "shortest_paths": [[point | {"action": 1}, point | {"action": 3}]],
    }
    return {
        "episodes": [episode],
        "question_vocab": {"word_list": ["<pad>", "<s>", "what", "bed"]},
        "answer_vocab": {"word_list": ["red", "tan"]},
    }


@given(st.floats(-math.pi, math.pi))
def test_mp3d_converts_axes_and_round_trips(tmp_path_factory, angle_rad):
    directory = tmp_path_factory.mktemp("mp3d")
    (directory / "in.json").write_text(json.dumps(create_habitat_file(angle_rad)), "utf-8-sig")
    content = read_mp3d(directory / "in.json")
    write_mp3d(directory / "out.json.gz", content)
    reloaded = read_mp3d(directory / "out.json.gz")
    x, _, z = Rotation.from_euler("y", angle_rad).apply([0, 0, -1])
    assert reloaded.vocabulary == content.vocabulary
    for (episode,) in (content.episodes, reloaded.episodes):
        for pose in (episode.start, episode.view, *episode.poses):
            assert astuple(pose)[:2] == (1, -3)
            assert np.allclose([math.cos(pose.yaw), math.sin(pose.yaw)], [x, -z])
        assert (episode.goal, episode.elevation_m, episode.answer) == ((4, -5, 3), 2.5, "tan")
        assert episode.actions == (DiscreteAction.LEFT, DiscreteAction.STOP)


@pytest.mark.parametrize(
    ("corrupt_file", "expected_message"),
    [
        (lambda content: content.pop("answer_vocab"), "it has no 'answer_vocab'"),
        (lambda content: content["episodes"][0].pop("goals"), "episode 0 has no 'goals'"),
        (lambda content: content["episodes"][0].update(start_rotation=[0, 1]), "4 finite numbers"),
        (
            lambda content: content["episodes"][0]["shortest_paths"][0][0].update(action=9),
            "9 is not",
        ),
    ],
)
def test_read_mp3d_reports_the_location_of_an_error(tmp_path, corrupt_file, expected_message):
    content = create_habitat_file()
    corrupt_file(content)
    (tmp_path / "in.json").write_text(json.dumps(content))
    with pytest.raises(InputFileError, match=expected_message):
        read_mp3d(tmp_path / "in.json")
