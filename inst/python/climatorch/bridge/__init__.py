"""The only module that R calls. Each call crosses once, with plain arrays and lists."""

import gc
import importlib
import traceback
import warnings
from typing import Any

from climatorch.bridge.convert import from_r, new_columns, read_column, to_r
from climatorch.core.errors import ClimatorchError, ClimatorchWarning, DataNote
from climatorch.core.progress import show_progress
from climatorch.features.theft import use_caller as use_theft_caller

__all__ = ["call", "new_columns", "read_column", "use_theft_caller"]

# Imported on demand, so that features and check_setup() work where torch does not.
NEEDS_TORCH = ("fits", "forecast", "images", "places", "simulate")


def call(name: str, arguments: dict[str, Any], progress: bool) -> dict[str, Any]:
    """Run `<module>.<function>` of this package. R signals the error, notes and warnings."""
    module, function = name.split(".")
    show_progress(progress)
    result: dict[str, Any] = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ClimatorchWarning)
        try:
            if failure := _import_failure(module):
                return {"error": {"kind": "import", "message": failure}}
            target = getattr(importlib.import_module(f"{__name__}.{module}"), function)
            result["value"] = to_r(target(**from_r(arguments or {})))
        except Exception as error:
            result["error"] = _describe(error)
        except KeyboardInterrupt:
            result["interrupted"] = True
        finally:
            show_progress(None)
    if "interrupted" in result:
        # reticulate keeps the last error, and its frames would keep the workers' locks alive.
        gc.collect()
        raise KeyboardInterrupt
    ours = [one for one in caught if issubclass(one.category, ClimatorchWarning)]
    for kind, is_note in (("notes", True), ("warnings", False)):
        texts = [str(one.message) for one in ours if issubclass(one.category, DataNote) == is_note]
        result[kind] = list(dict.fromkeys(texts))
    return result


def _import_failure(module: str) -> str | None:
    try:
        if module in NEEDS_TORCH:
            importlib.import_module("torch")
    except Exception as error:  # A broken binary library can raise anything on import.
        return f"{type(error).__name__}: {error}"
    return None


def _describe(error: Exception) -> dict[str, str]:
    if isinstance(error, ClimatorchError):
        return {"kind": type(error).__name__, "message": str(error)}
    return {
        "kind": "import" if isinstance(error, ImportError) else "unexpected",
        "message": f"{type(error).__name__}: {error}",
        "traceback": traceback.format_exc(),
    }
