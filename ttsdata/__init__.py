"""From recordings and transcripts to batches for training speech synthesis in PyTorch.

The names in `__init__.pyi` are the public interface. Each is imported when it is first used.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
