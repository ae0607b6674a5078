"""Settings and rewrites that make a network faster, and change its values only by rounding."""

import os
from typing import Any

Module = Any  # of torch, which is imported only when used

# oneDNN keeps 1,024 compiled convolutions, and every length of recording has its own. ResNet50
# needs under 64. The setting is in oneDNN's manual.
CONVOLUTION_CACHE = "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64"
MIN_TAPS_FOR_FFT = 64


def tune(network: Module, precision: str) -> Module:
    """Parts are found by the names that a saved model gives their weights."""
    import torch
    from torch.nn.utils import parametrize

    os.environ.setdefault(*CONVOLUTION_CACHE)  # read at the first convolution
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
    dtype = getattr(torch, precision)
    if hasattr(network.config, "conv_stride") and network.device.type == "cpu":
        _rewrite_convolutions(network.base_model, dtype)
    for module in network.modules():
        if isinstance(module, torch.nn.Linear):
            module.to(dtype)  # or autocast would round them again on every call
    return network


def _rewrite_convolutions(model: Module, dtype: Any) -> None:
    """Of a wav2vec2-family model."""
    from ocdata.features.pretrained.convolutions import FourierConvolution, WaveformConvolutions

    model.feature_extractor = WaveformConvolutions(model.feature_extractor.conv_layers, dtype)
    positions: Module = getattr(model.encoder, "pos_conv_embed", None)
    if hasattr(positions, "conv") and positions.conv.kernel_size[0] >= MIN_TAPS_FOR_FFT:
        positions.conv = FourierConvolution(positions.conv)
