"""The convolutions of a wav2vec2-family model, rewritten for a processor. Imports torch.

torch compiles a convolution anew for every length of recording, and then runs it more slowly than
a matrix product. With time as the first axis, a strided convolution is a matrix product.
"""

from itertools import pairwise
from math import ceil, prod
from typing import Any

import torch

Module = Any
Tensor = Any

FRAMES_A_BLOCK = 100  # the first layer's 13 MB for these stay in the processor's cache


class WaveformConvolutions(torch.nn.Module):  # type: ignore[misc]
    """Stands in for a model's `feature_extractor`: (window, sample) to (window, unit, frame)."""

    def __init__(self, layers: Module, dtype: Any) -> None:
        super().__init__()
        self.layers = layers
        # The first layer keeps float32: rounding the samples would add noise to them.
        first, *others = (layer.conv.weight for layer in layers)
        self.taps = [_taps(first), *(_taps(weight.to(dtype)) for weight in others)]
        strides = [layer.conv.stride[0] for layer in layers]
        kernels = [layer.conv.kernel_size[0] for layer in layers]
        self.hop = prod(strides)
        self.span = 1 + sum((size - 1) * prod(strides[:n]) for n, size in enumerate(kernels))

    def forward(self, windows: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            frames = torch.stack([self._frames(samples) for samples in windows])
        return frames.float().transpose(1, 2)

    def _frames(self, samples: Tensor) -> Tensor:
        taps, biases = list(self.taps), [layer.conv.bias for layer in self.layers]
        if isinstance(getattr(self.layers[0], "layer_norm", None), torch.nn.GroupNorm):
            taps[0], biases[0] = _with_group_norm(self.layers[0], taps[0], samples)
        frames = 1 + (len(samples) - self.span) // self.hop
        count = ceil(frames / FRAMES_A_BLOCK)
        blocks = []
        for first, stop in pairwise(frames * number // count for number in range(count + 1)):
            values = samples[first * self.hop : (stop - 1) * self.hop + self.span, None]
            for layer, own_taps, bias in zip(self.layers, taps, biases, strict=True):
                values = _strided(values.to(own_taps.dtype), own_taps, layer.conv.stride[0])
                if bias is not None:
                    values += bias
                if isinstance(getattr(layer, "layer_norm", None), torch.nn.LayerNorm):
                    values = layer.layer_norm(values)
                values = layer.activation(values)
            blocks.append(values)
        return torch.cat(blocks)


def _taps(weight: Tensor) -> Tensor:
    """A convolution's weights as (tap, input, output)."""
    if weight.dtype == torch.float32:
        return weight.permute(2, 1, 0).contiguous()
    # In the order of a `Linear`'s weights: without bfloat16 instructions, any other is very slow.
    return weight.permute(0, 2, 1).contiguous().permute(1, 2, 0)


def _strided(values: Tensor, taps: Tensor, stride: int) -> Tensor:
    """The convolution of (time, input) values, as (time, output)."""
    size, inputs, _ = taps.shape
    rows = values.flatten().unfold(0, size * inputs, stride * inputs)
    if size <= stride or inputs == 1:
        return rows @ taps.flatten(0, 1)
    if (size, stride) == (3, 2) and len(rows) > 1 and values.dtype == torch.float32:
        return _winograd(values, taps, len(rows))
    # Rows that overlap would be copied first. Those of `stride` taps at a time do not overlap.
    parts = zip(rows.split(stride * inputs, dim=1), taps.split(stride), strict=True)
    return sum(part @ own_taps.flatten(0, 1) for part, own_taps in parts)


def _winograd(values: Tensor, taps: Tensor, length: int) -> Tensor:
    """Three taps at a stride of 2. Two neighbouring outputs share one of their six products."""
    first, middle, last = taps
    pairs = length // 2
    between = values[2::4][:pairs]
    result = values[1::2][:length] @ middle
    shared = between @ (first + last)
    even, odd = result[0::2][:pairs], result[1::2]
    even.addmm_(values[0::4][:pairs] - between, first).add_(shared)
    odd.addmm_(values[4::4][:pairs] - between, last).add_(shared)
    if length % 2:
        result[-1] += values[2 * length - 2] @ first + values[2 * length] @ last
    return result


def _with_group_norm(layer: Module, taps: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
    """The first layer's taps and bias, with its normalisation over the whole window folded in.

    Each unit is linear in a few samples, so its mean and variance follow from theirs.
    """
    norm, weights = layer.layer_norm, taps[:, 0].double()
    rows = samples.double().unfold(0, len(taps), layer.conv.stride[0])
    mean = rows.mean(dim=0)
    centred = rows - mean
    variance = (weights * (centred.T @ centred @ weights)).sum(dim=0) / len(rows)
    scale = norm.weight / torch.sqrt(variance + norm.eps)
    bias = norm.bias - scale * (mean @ weights)
    return (weights * scale)[:, None].float(), bias.float()


class FourierConvolution(torch.nn.Module):  # type: ignore[misc]
    """Stands in for a long `Conv1d` of stride 1, such as the 128 taps that encode position."""

    def __init__(self, convolution: Module) -> None:
        super().__init__()
        self.bias, self.groups = convolution.bias, convolution.groups
        self.size, self.padding = convolution.kernel_size[0], convolution.padding[0]
        self.length = 2 * self.size  # of an FFT
        spectra = torch.fft.rfft(convolution.weight.flip(2), self.length)
        by_group = spectra.unflatten(0, (self.groups, -1))
        self.spectra = by_group.permute(3, 0, 2, 1).contiguous()  # (bin, group, input, output)

    def forward(self, values: Tensor) -> Tensor:
        """(window, input, time) to (window, output, time), by overlap-save."""
        frames = values.shape[2] + 2 * self.padding - self.size + 1
        step = self.length - self.size + 1
        after = self.padding + -frames % step
        padded = torch.nn.functional.pad(values.float(), (self.padding, after))
        blocks = torch.fft.rfft(padded.unfold(2, self.length, step)).unflatten(1, (self.groups, -1))
        rows = blocks.permute(4, 1, 0, 3, 2).flatten(2, 3)  # (bin, group, window and block, input)
        products = (rows.contiguous() @ self.spectra).unflatten(2, (len(values), -1))
        result = torch.fft.irfft(products.permute(2, 1, 4, 3, 0), self.length)[..., -step:]
        joined = result.flatten(3, 4).flatten(1, 2)[..., :frames]
        return joined + self.bias[:, None]
