"""The navigators, the answerers, the weighted loss, and checkpoints."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eqa_lab.pointcloud_eqa.inflection import (
    PADDING_ACTION,
    compute_inflection_weight,
    compute_weighted_loss,
    select_candidate_epochs,
)
from eqa_nav.errors import InputFileError, ParameterError, PluginError
from eqa_nav.jobs.policy_factory import resolve_model_selection, resolve_policy
from eqa_nav.pointcloud_eqa.answerers import build_answerer
from eqa_nav.pointcloud_eqa.checkpoints import CheckpointMetadata, CheckpointStore
from eqa_nav.pointcloud_eqa.inference import TrainedNavigator
from eqa_nav.pointcloud_eqa.model_names import (
    ANSWERERS,
    NAVIGATORS,
    get_encoder_names,
    resolve_navigator_name,
)
from eqa_nav.pointcloud_eqa.navigators import build_navigator
from eqa_nav.settings import Settings

PATHS = st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=12), min_size=1, max_size=4)


@given(PATHS)
def test_weighted_loss_matches_equations_1_and_2(paths):
    max_length = max(map(len, paths))
    actions = torch.tensor([path + [PADDING_ACTION] * (max_length - len(path)) for path in paths])
    logits = torch.randn(len(paths), max_length, 4, generator=torch.Generator().manual_seed(0))
    inflection_masks = [
        [t == 0 or path[t] != path[t - 1] for t in range(len(path))] for path in paths
    ]
    weight = sum(map(len, paths)) / sum(map(sum, inflection_masks))
    losses = []
    for path, mask, rows in zip(paths, inflection_masks, logits.tolist(), strict=True):
        weights = [weight if is_inflection else 1 for is_inflection in mask]
        step_losses = [
            math.log(sum(map(math.exp, rows[t]))) - rows[t][action] for t, action in enumerate(path)
        ]
        losses.append(
            sum(step_weight * loss for step_weight, loss in zip(weights, step_losses, strict=True))
            / sum(weights)
        )
    assert compute_inflection_weight(actions) == pytest.approx(weight)
    assert compute_weighted_loss(logits, actions, weight) == pytest.approx(
        sum(losses) / len(losses), 1e-5
    )


def test_candidate_epochs_are_the_lowest_local_minima():
    losses = [5, 4, 3, 3.5, 3.2, 4, 5, 2, 2, 6, 7, 8, 4.5]
    assert select_candidate_epochs(losses, 5) == [7, 2, 12] and select_candidate_epochs(
        losses, 2
    ) == [7, 2]


@pytest.mark.parametrize("name", NAVIGATORS)
@torch.no_grad()
def test_navigator_steps_match_sequence_and_use_only_named_inputs(name):
    torch.manual_seed(0)
    features = 6 * len(get_encoder_names(name))
    model = build_navigator(name, features, 9).eval()
    views = torch.randn(1, 8, features)
    previous_actions = torch.randint(4, (1, 8))
    question, other_question = model.encode_question(torch.tensor([[2, 3, 0], [4, 5, 6]]))[:, None]
    sequence_logits = model(views, previous_actions, question)[0]
    state = None
    for t in range(8):
        logits, state = model(views[:, t : t + 1], previous_actions[:, t : t + 1], question, state)
        assert torch.allclose(logits[0, 0], sequence_logits[0, t], atol=1e-5)
    assert torch.equal(
        model(views, previous_actions, other_question)[0], sequence_logits
    ) != name.endswith("+Q")
    views[:, 2] = 1
    previous_actions[:, 2] = 4
    changed = (
        (model(views, previous_actions, question)[0] != sequence_logits).any(dim=2)[0].tolist()
    )
    affected_step_count = 6 if name[0] == "M" else 5 * bool(features)
    assert changed == [2 <= t < 2 + affected_step_count for t in range(8)]


@pytest.mark.parametrize("name", ANSWERERS)
def test_answerer_fits_answers_determined_by_its_inputs(name):
    torch.manual_seed(0)
    tokens = torch.tensor([[2, 3, 0], [2, 4, 5]] * 2)
    visual_features = torch.randn(4, 5, 12)
    answers = torch.tensor([0, 1, 2, 1])  # The first question's answer depends on the view.
    model = build_answerer(name, 6, 3, 5, 12, 4)
    if name.startswith("nn"):
        model.store_questions(tokens, answers)
    else:
        optimizer = torch.optim.Adam(model.parameters(), 3e-3)
        for _ in range(30):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(tokens, visual_features), answers).backward()
            optimizer.step()
    correct_count = (model.eval()(tokens, visual_features).argmax(dim=1) == answers).sum()
    assert correct_count == (4 if get_encoder_names(name) else 3)


def test_model_names_ignore_case_and_input_order():
    assert resolve_navigator_name(" noiw-m+q+rgb+pc") == "NoIW-M+PC+RGB+Q"
    assert resolve_navigator_name("Forward-only") == "Fwd"
    with pytest.raises(ParameterError, match=r"Choose from frontier.*M\+PC\+Q"):
        resolve_model_selection(Settings({"policy": "M+X"}))
    assert resolve_policy("math:cos") is math.cos
    with pytest.raises(PluginError, match="cannot be imported"):
        resolve_policy("math:nothing")


def test_checkpoint_store_reports_incompatible_checkpoints(tmp_path):
    checkpoints = CheckpointStore(tmp_path)
    shape = {"features": 4, "words": 3}
    settings = Settings({"policy": "m+pc", "paper_weights": str(tmp_path)})
    with pytest.raises(InputFileError, match=r"`eqa-nav train navigator M\+PC --preset cpu`"):
        resolve_model_selection(settings)
    checkpoints.save_weights(CheckpointMetadata("pointnet", {}), {})
    metadata = CheckpointMetadata(
        "M+PC",
        shape,
        words=list("abcdefgh"),
        actions={"forward_step": 0.1, "turn_step": 9.0},
        encoders={"pointnet": checkpoints.compute_digest("pointnet")},
    )
    checkpoints.save_weights(metadata, build_navigator("M+PC", 5, 3).state_dict())
    assert resolve_model_selection(settings).navigator == "M+PC"
    with pytest.raises(InputFileError, match=r"view.mean is \(5,\), not \(4,\)"):
        TrainedNavigator(checkpoints, "M+PC")
    with pytest.raises(InputFileError, match=r"turn_step is 9.0, not 30.0"):
        resolve_model_selection(settings.with_overrides(turn_step=30))
    with pytest.raises(InputFileError, match="list of words lacks 'z' and also has 'h'"):
        checkpoints.read_metadata("M+PC", words=list("abcdefgz"))
    checkpoints.get_path("R+PC").write_bytes(checkpoints.get_path("M+PC").read_bytes())
    with pytest.raises(InputFileError, match=r"name is 'M\+PC', not 'R\+PC'"):
        checkpoints.read_metadata("R+PC")
    checkpoints.save_weights(CheckpointMetadata("pointnet", {"points": 64}), {})
    with pytest.raises(InputFileError, match="in its encoders, its pointnet is"):
        resolve_model_selection(settings)
    checkpoints.get_path("M+PC").write_bytes(b"PK\x03\x04 an archive of pickles")
    with pytest.raises(InputFileError, match="is not a model"):
        resolve_model_selection(settings)
