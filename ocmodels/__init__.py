"""Models, splits, metrics, checks and reports. __init__.pyi lists the public names."""

import lazy_loader

# Lazy, so that `oc --help` and worker processes import only what they use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
