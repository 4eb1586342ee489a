"""OpenVINO with its telemetry off. Import it from here, never directly."""

import os
import sys
import warnings
from typing import Any

# OpenVINO reports every import unless this package is missing, in which case it uses a stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

__all__ = ["convert_torch_module", "create_cpu_core", "has_bf16", "openvino"]


def has_bf16() -> bool:
    """Return whether the CPU supports bf16. OpenVINO's query ignores ONEDNN_MAX_CPU_ISA."""
    is_capped = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper() == "AVX2"
    return not is_capped and "BF16" in openvino.Core().get_property(
        "CPU", "OPTIMIZATION_CAPABILITIES"
    )


def create_cpu_core(thread_count: int, precision: str | None = None) -> openvino.Core:
    """Return a core with `thread_count` unpinned threads.

    If `precision` is None, it is bf16 where supported, and f32 otherwise.
    """
    core = openvino.Core()
    precision = precision or ("bf16" if has_bf16() else "f32")
    core.set_property("CPU", {"INFERENCE_NUM_THREADS": thread_count, "ENABLE_CPU_PINNING": False})
    core.set_property("CPU", {"INFERENCE_PRECISION_HINT": precision})
    return core


def convert_torch_module(
    module: Any, example_input: Any, dynamic_axes: tuple[int, ...] = ()
) -> openvino.Model:
    """Convert a torch `module` whose one input is like `example_input` but for `dynamic_axes`."""
    import torch

    dynamic_shapes = (dict.fromkeys(dynamic_axes, torch.export.Dim.AUTO),)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        program = torch.export.export(module, (example_input,), dynamic_shapes=dynamic_shapes)
        return openvino.convert_model(program)
