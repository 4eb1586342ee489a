import numpy as np
import pytest

from eqa_nav.perception.detector import _PROMPTS
from eqa_nav.robot import Robot
from eqa_nav.settings import DetectorParameters
from sim_bridge.scenes import open_scene


def test_converted_model_matches_transformers(detector):
    import torch
    from transformers import AutoTokenizer, OwlViTForObjectDetection

    from eqa_nav.perception.detector import OwlDetector
    from eqa_nav.perception.owl_export import _MEAN, _STD

    model_name = DetectorParameters().detector_model
    color = open_scene("home:2000", Robot(image_width=768, image_height=768)).observe().color
    model = OwlViTForObjectDetection.from_pretrained(model_name)
    text = AutoTokenizer.from_pretrained(model_name)(
        [prompt.format("chair") for prompt in _PROMPTS], padding=True, return_tensors="pt"
    )
    pixels = torch.tensor((color / 255 - _MEAN) / _STD, dtype=torch.float32).permute(2, 0, 1)[None]
    with torch.no_grad():
        expected = model(pixel_values=pixels, **text)
    text_embeddings = expected.text_embeds[0].numpy()
    assert detector.embed(["chair"])[0] @ text_embeddings.sum(axis=0) == pytest.approx(
        np.linalg.norm(text_embeddings.sum(axis=0)), rel=0.01
    )
    proposals = OwlDetector(DetectorParameters(detector_patches=576)).propose(color)
    expected_scores = expected.logits[0].sigmoid().numpy()
    assert (
        np.abs(proposals.scores(text_embeddings) - expected_scores).max() < 0.05
    )  # tolerance for bf16
    best_index = expected_scores[:, 0].argmax()
    x, y, width, height = expected.pred_boxes[0, best_index].numpy()
    assert proposals.boxes[best_index] == pytest.approx(
        np.clip([x - width / 2, y - height / 2, x + width / 2, y + height / 2], 0, 1), abs=0.02
    )
