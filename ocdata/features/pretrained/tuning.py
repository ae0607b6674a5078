"""Rewrites that make a network faster, and change its values only by rounding."""

from typing import Any

Module = Any  # of torch, which is imported only when used


def tune(network: Module) -> Module:
    import torch
    from torch.nn.utils import parametrize

    for module in list(network.modules()):
        # The positional convolution would normalise its weights again on every call.
        if parametrize.is_parametrized(module, "weight"):
            parametrize.remove_parametrizations(module, "weight")
        if isinstance(getattr(module, "normalization", None), torch.nn.BatchNorm2d):
            module.convolution = torch.nn.utils.fuse_conv_bn_eval(
                module.convolution, module.normalization
            )
            module.normalization = torch.nn.Identity()
    if network.config.model_type == "resnet":
        network.to(memory_format=torch.channels_last)
    return network
