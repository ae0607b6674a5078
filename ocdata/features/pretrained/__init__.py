"""Finding, loading and running pretrained models, for the extractors that use them."""
