"""Our version, and those of the libraries that a fit records."""

import platform
from functools import cache
from importlib import metadata

__version__ = "0.2.0"


@cache
def library_versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("torch", "numpy", "scikit-learn")}
    return {"climatorch": __version__, "Python": platform.python_version(), **libraries}
