"""Settings and rewrites that make a network faster, and change its values only by rounding."""

import os
from typing import Any

Module = Any  # of torch, which is imported only when used

# oneDNN and torch each keep 1,024 compiled convolutions, and every length of recording has its
# own: 16 MB a recording, for which loky would keep replacing the worker. ResNet50 needs under 64.
CONVOLUTION_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "64"}


def tune(network: Module) -> Module:
    import torch
    from torch.nn.utils import parametrize

    for name, capacity in CONVOLUTION_CACHES.items():
        os.environ.setdefault(name, capacity)  # read at the first convolution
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
