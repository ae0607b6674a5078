"""Speech encoders: their shape, read from their configuration, and one batch through them."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

from ocdata.core.arrays import Float32
from ocdata.core.errors import OcError
from ocdata.features.pretrained.files import read_front_end, read_json
from ocdata.features.pretrained.hooks import recorded_layers
from ocdata.features.pretrained.networks import (
    device,
    has_ctc_head,
    load_network,
    load_part,
    multiplying_in,
)
from ocdata.features.pretrained.precision import Precision

Tensor = Any


@dataclass(frozen=True)
class Encoder:
    folder: Path
    is_whisper: bool
    has_ctc_head: bool
    sample_rate: int
    hop: int  # samples between frames
    span: int  # samples under one frame
    layers: int  # with layer 0, the input of the first transformer block
    width: int
    precision: Precision = "float32"

    @classmethod
    def read(cls, folder: Path) -> "Encoder":
        config = read_json(folder / "config.json")
        front_end = read_front_end(folder)
        is_whisper = config.get("model_type") == "whisper"
        changes_frame_rate = config.get("add_adapter") or "squeeze_factor" in config
        if changes_frame_rate or not (is_whisper or "conv_stride" in config):
            raise OcError(
                f'The model in {folder} is of a kind ("{config.get("model_type")}") that oc cannot '
                "run on speech. Use Whisper, or a wav2vec2-family model without an adapter."
            )
        try:
            if is_whisper:
                hop = span = 2 * front_end["hop_length"]
                blocks, width = config["encoder_layers"], config["d_model"]
            else:
                strides, kernels = config["conv_stride"], config["conv_kernel"]
                hop = prod(strides)
                span = 1 + sum((size - 1) * prod(strides[:n]) for n, size in enumerate(kernels))
                blocks, width = config["num_hidden_layers"], config["hidden_size"]
            sample_rate = front_end["sampling_rate"]
        except KeyError as error:
            raise OcError(f"The configuration of the model in {folder} lacks {error}.") from None
        return cls(
            folder, is_whisper, has_ctc_head(config), sample_rate, hop, span, blocks + 1, width
        )

    def frames(self, samples: int) -> int:
        return max(0, 1 + (samples - self.span) // self.hop)

    def timing(self) -> tuple[float, float]:
        first_centre = 0 if self.is_whisper else self.span / 2  # Whisper centres its frames
        return first_centre / self.sample_rate, self.hop / self.sample_rate

    @property
    def top_layer(self) -> int:
        return self.layers - 1

    def run(self, windows: list[Float32], last_layer: int) -> tuple[list[Tensor], Tensor | None]:
        """The (window, frame, unit) values of each layer up to `last_layer`, and of none above it.

        The windows are equally long. Any CTC logits come with the top layer.
        """
        network = load_network(self.folder, self.precision)
        if self.is_whisper:
            whole = self.frames(len(windows[0])) * self.hop
            windows = [window[:whole] for window in windows]
        prepared = load_part("AutoFeatureExtractor", self.folder)(
            windows, sampling_rate=self.sample_rate, padding="longest", return_tensors="pt"
        )
        logits = None
        with multiplying_in(self.precision):
            if self.is_whisper:
                mels = prepared.input_features.to(device())
                layers = _whisper_layers(network.model.encoder, mels, last_layer)
            else:
                with recorded_layers(last_layer) as layers:
                    output = network(prepared.input_values.to(device()))
                    if self.has_ctc_head:
                        logits = output.logits.float()
        return [layer.float() for layer in layers], logits


def _whisper_layers(encoder: Any, mels: Tensor, last_layer: int) -> list[Tensor]:
    """Whisper's own call pads to 30 s and attends to the padding. This takes the real frames."""
    from torch.nn.functional import gelu

    frames = gelu(encoder.conv2(gelu(encoder.conv1(mels)))).transpose(1, 2)
    layers = [frames + encoder.embed_positions.weight[: frames.shape[1]]]
    for block in encoder.layers[:last_layer]:
        output = block(layers[-1], None)
        layers.append(output[0] if isinstance(output, tuple) else output)
    if last_layer < len(encoder.layers):
        return layers
    return [*layers[:-1], encoder.layer_norm(layers[-1])]
