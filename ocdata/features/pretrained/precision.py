"""The precision at which a speech model multiplies, and when to advise another."""

from collections.abc import Collection
from typing import Literal

from ocdata.features.pretrained.networks import device

Precision = Literal["float32", "bfloat16"]

LONG_BUILD_SECONDS = 1800  # of audio
BFLOAT16_INSTRUCTIONS = ("avx512_bf16", "amx_bf16", "bf16")  # the last is Arm's
FASTER_WITH_BFLOAT16 = (
    'This processor can run speech models faster with precision = "bfloat16" in oc.toml. '
    "Their values then differ by about 1 %, so all of them are computed anew."
)
SLOWER_WITH_BFLOAT16 = (
    "This processor has no bfloat16 instructions, so that precision makes speech models several "
    'times slower here. For new work, set precision = "float32" in oc.toml.'
)


def precision_advice(precisions: Collection[Precision], seconds: float) -> str | None:
    """For a build of so much audio, by speech models of these precisions."""
    if "bfloat16" in precisions:
        return SLOWER_WITH_BFLOAT16 if has_bfloat16() is False else None
    if precisions and seconds >= LONG_BUILD_SECONDS and has_bfloat16():
        return FASTER_WITH_BFLOAT16
    return None


def has_bfloat16() -> bool | None:
    """Whether the processor has the instructions. None on a GPU, or if torch is too old to say."""
    import torch

    if device() != "cpu" or not hasattr(torch.cpu, "get_capabilities"):
        return None
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in BFLOAT16_INSTRUCTIONS)
