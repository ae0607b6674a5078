"""The two features of Kim et al. (2024), on segments of half a second."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ocdata.core.arrays import Float32
from ocdata.core.errors import OcError
from ocdata.features.extractor import Columns, UnusableRecording
from ocdata.features.feature import Feature
from ocdata.features.flat_mfcc import FlatMfcc
from ocdata.features.preprocessing import Preprocessing
from ocdata.features.pretrained.extractor import PretrainedExtractor
from ocdata.features.pretrained.files import read_json
from ocdata.features.pretrained.networks import device, load_network, quietly

SEGMENTS = Preprocessing(chunk_seconds=0.5, pad="zero")
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_SD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class KimMfcc(FlatMfcc):
    seconds: float = 0.5
    coefficients: int = 13
    window: int = 320
    hop: int = 160

    def filled(self, samples: Float32, sample_rate: int, missing: int) -> Float32:
        if missing < 0:
            raise UnusableRecording(
                f"its chunks are longer than this feature's {self.seconds:g} s. "
                "Give seconds and chunk_seconds the same value."
            )
        return np.pad(samples, (0, missing))


@dataclass(frozen=True)
class KimResnet(PretrainedExtractor, KimMfcc):
    """A frozen ImageNet ResNet's last maps for the segment's MFCC image, each averaged."""

    registered_as: ClassVar[str] = "kim-resnet50"
    tested_model: ClassVar[str] = "microsoft/resnet-50"

    pixels: int = 224

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 32 <= self.pixels <= 1024:
            raise ValueError(f"pixels is {self.pixels}. Use 32 to 1024.")

    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        matrix = self.matrix(samples, sample_rate)
        scaled = (matrix - matrix.min()) / (np.ptp(matrix) or 1)
        with quietly():
            import torch

            grey = torch.nn.functional.interpolate(
                torch.tensor(scaled)[None, None], self.pixels, mode="bilinear", align_corners=False
            )
            mean, sd = torch.tensor([IMAGENET_MEAN, IMAGENET_SD])[:, :, None, None]
            image = ((grey - mean) / sd).to(device(), memory_format=torch.channels_last)
            pooled: Float32 = load_network(self.folder())(image).pooler_output.cpu().numpy()
        return pooled.ravel()

    def columns(self, sample_rate: int) -> Columns:
        config = read_json(self.folder() / "config.json")
        if config.get("model_type") != "resnet":
            raise OcError(f"{self.model_name} is no ResNet. Use one such as {self.tested_model}.")
        return {"feature": [f"map{number}" for number in range(config["hidden_sizes"][-1])]}


KIM_MFCC = Feature("kim-mfcc", "Kim's 13 MFCCs of each 0.5 s, flattened", KimMfcc(), SEGMENTS)
KIM_RESNET50 = Feature(
    "kim-resnet50", "ResNet50's 2048 values for Kim's MFCC images", KimResnet(), SEGMENTS
)
