"""Benchmark: one frame scored against 30 classes, against OWL-ViT in transformers."""

from collections.abc import Callable

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from eqa_lab.benchmarks.frames import render_start_frame
from eqa_lab.benchmarks.harness import SpeedBenchmark
from eqa_nav.perception.detector import OwlDetector, Precision
from eqa_nav.perception.openvino_runtime import has_bf16
from eqa_nav.settings import DetectorParameters, Settings
from eqa_nav.storage.model_hub import resolve_model_directory

_SCORE_TOLERANCE = 1e-3
_TARGET_SPEEDUP = 2.2
_IMAGE_WIDTH_PX = 512
_IMAGE_HEIGHT_PX = 384
_CLASSES = (
    "sofa chair table bed lamp plant sink toilet bathtub fridge stove television shelf cabinet "
    "desk stool mirror picture curtain rug pillow cup bowl plate towel book vase clock door window"
)
_PROMPTS = [f"a photo of a {name}" for name in _CLASSES.split()]

PatchScores = NDArray[np.float32]  # (patches, classes)


def _create_optimized_scorer(
    parameters: DetectorParameters, color: NDArray[np.uint8], precision: Precision
) -> Callable[[], PatchScores]:
    detector = OwlDetector(parameters, precision)
    text_embeddings = detector.embed_texts(_PROMPTS)
    return lambda: detector.propose(color).scores(text_embeddings)


def _create_baseline_scorer(model_name: str, color: NDArray[np.uint8]) -> Callable[[], PatchScores]:
    """Call the model as its model card does, but tokenize only once."""
    transformers.logging.disable_progress_bar()
    model_directory = resolve_model_directory(model_name)
    model = transformers.OwlViTForObjectDetection.from_pretrained(model_directory).eval()
    processor = transformers.OwlViTProcessor.from_pretrained(model_directory)
    text_inputs = processor(text=[_PROMPTS], return_tensors="pt")
    # Use our cropped position embeddings so that scores are comparable. This only saves it time.
    embeddings = model.owlvit.vision_model.embeddings
    patches_per_side = model.num_patches_height
    position_table = embeddings.position_embedding.weight.detach()
    patch_size_px = embeddings.patch_size
    cropped_table = position_table[1:].view(patches_per_side, patches_per_side, -1)[
        : _IMAGE_HEIGHT_PX // patch_size_px, : _IMAGE_WIDTH_PX // patch_size_px
    ]
    positions = torch.cat([position_table[:1], cropped_table.flatten(0, 1)])
    embeddings.interpolate_pos_encoding = lambda *_: positions

    @torch.inference_mode()
    def compute_scores() -> PatchScores:
        image_inputs = processor.image_processor(color, do_resize=False, return_tensors="pt")
        return (
            model(**text_inputs, **image_inputs, interpolate_pos_encoding=True)
            .logits[0]
            .sigmoid()
            .numpy()
        )

    return compute_scores


def create_benchmark(settings: Settings) -> SpeedBenchmark[PatchScores]:
    """The outputs agree if every patch's score for every class is within the tolerance."""
    parameters = settings.with_overrides(detector_patches=192)[DetectorParameters]
    color = render_start_frame(settings, _IMAGE_WIDTH_PX, _IMAGE_HEIGHT_PX).color
    return SpeedBenchmark(
        description=(
            f"One {_IMAGE_WIDTH_PX}x{_IMAGE_HEIGHT_PX} frame, {len(_PROMPTS)} classes, fp32"
        ),
        implementation=_create_optimized_scorer(parameters, color, "f32"),
        baseline_name="OWL-ViT in transformers",
        baseline=_create_baseline_scorer(parameters.detector_model, color),
        compute_difference=lambda actual, baseline: float(np.abs(actual - baseline).max()),
        tolerance=_SCORE_TOLERANCE,
        target_speedup=_TARGET_SPEEDUP,
        variants={"bf16": _create_optimized_scorer(parameters, color, "bf16")}
        if has_bf16()
        else {},
    )
