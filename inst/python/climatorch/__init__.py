"""Deep learning on climate data, with scores that can be trusted.

`__init__.pyi` lists the public names. Each is imported when it is first used, so that
`import climatorch` is quick, and computing features never loads torch.
"""

import lazy_loader

from climatorch.core.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
