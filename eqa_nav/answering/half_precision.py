"""Runs a half-precision checkpoint in full precision, without holding it twice the size."""

from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization


class _Widened(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        return weight.float()


def enable_float32_compute(model: nn.Module) -> None:
    """Widen each linear layer's matrix only while it is used, and all else for good."""
    for module in list(model.modules()):
        for name, parameter in list(module.named_parameters(recurse=False)):
            if isinstance(module, nn.Linear) and name == "weight":
                register_parametrization(module, name, _Widened(), unsafe=True)
            else:
                parameter.data = parameter.data.float()
