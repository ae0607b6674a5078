"""Tiny networks with random weights, saved as the hub would have them. They test mechanics only."""

import json

SYMBOLS = ["<pad>", "|", "A", "B", "S", "T"]


def save_wav2vec2(folder, seed=0, family="Wav2Vec2", head="ForCTC", symbols=SYMBOLS, **settings):
    import torch
    import transformers

    torch.manual_seed(seed)
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(symbols),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=48,
        conv_dim=[16] * 7,
        num_conv_pos_embeddings=16,
        num_conv_pos_embedding_groups=2,
        initializer_range=0.2,
        **settings,
    )
    model = getattr(transformers, family + head)(config)
    if head == "ForCTC":
        model.lm_head.bias.data[0] = -5  # or the blank might win every frame
    model.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({s: n for n, s in enumerate(symbols)}))
    return folder


def save_whisper(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 48}
    both = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()}
    config = transformers.WhisperConfig(d_model=32, init_std=0.2, **both)
    transformers.WhisperForConditionalGeneration(config).save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    return folder
