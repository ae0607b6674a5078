"""Rewrites that make a network faster, and change its values only by rounding."""

from functools import partial
from typing import Any

Module = Any  # of torch, which is imported only when used
Tensor = Any

PACKING_OPERATORS = ("_reorder_linear_weight", "_linear_pointwise")
TYPICAL_FRAMES = 128  # a hint for the layout of packed weights; any number of frames works


def tune(network: Module, *, on_cpu: bool) -> Module:
    import torch
    from torch.nn.utils import parametrize

    for module in list(network.modules()):
        # The positional convolution would normalise its weights again on every call.
        if parametrize.is_parametrized(module, "weight"):
            parametrize.remove_parametrizations(module, "weight")
        if isinstance(getattr(module, "normalization", None), torch.nn.BatchNorm2d):
            _fold_batch_norm(module)
    if on_cpu and _can_pack():
        for name, module in network.named_modules():
            # WavLM's attention reads the weights itself, and a decoder's rows are too few to gain.
            is_called = network.config.model_type != "wavlm" or ".attention." not in name
            if type(module) is torch.nn.Linear and ".encoder.layers." in f".{name}" and is_called:
                _pack(module)
    if network.config.model_type == "resnet":
        network.to(memory_format=torch.channels_last)
    return network


def _can_pack() -> bool:
    """The two operators are not public, so a later torch may lack them."""
    import torch

    has_both = all(hasattr(torch.ops.mkldnn, name) for name in PACKING_OPERATORS)
    is_wide = str(torch.backends.cpu.get_cpu_capability()).startswith("AVX")
    return is_wide and has_both and bool(torch.backends.mkldnn.is_available())


def _fold_batch_norm(block: Module) -> None:
    import torch

    block.convolution = torch.nn.utils.fuse_conv_bn_eval(block.convolution, block.normalization)
    block.normalization = torch.nn.Identity()


def _pack(linear: Module) -> None:
    """Lay the weights out once. torch does so on every call: a third of a short clip's time."""
    import torch

    packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight, TYPICAL_FRAMES)
    linear.forward = partial(_packed_linear, packed, linear.bias)
    linear.weight.data = torch.empty(0)


def _packed_linear(weight: Tensor, bias: Tensor, frames: Tensor) -> Tensor:
    import torch

    return torch.ops.mkldnn._linear_pointwise(frames, weight, bias, "none", [], "")
