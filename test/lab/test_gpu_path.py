import numpy as np
import pytest

from eqa_nav.perception import detector as owl
from eqa_nav.settings import DetectorParameters


def test_torch_image_tower_agrees_with_openvino(monkeypatch):
    """Without a GPU, torch runs the GPU code path on the CPU."""
    device = owl._find_gpu_device() or "cpu"
    monkeypatch.setattr(owl, "_find_gpu_device", lambda: device)
    color = np.random.default_rng(0).integers(0, 256, (96, 128, 3), "u1")
    parameters = DetectorParameters(detector_patches=16)
    actual, expected = (
        owl.OwlDetector(parameters, precision).propose(color) for precision in (None, "f32")
    )
    assert actual.boxes == pytest.approx(expected.boxes, abs=0.01)
    assert actual.embeddings.astype(float) == pytest.approx(
        expected.embeddings.astype(float), abs=0.05
    )
    assert actual.offsets == pytest.approx(expected.offsets, abs=0.1)
