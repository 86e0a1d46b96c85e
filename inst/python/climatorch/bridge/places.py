"""A field regressor's maps and samples, for R."""

from typing import Any

import climatorch
from climatorch.bridge.fields import to_plain
from climatorch.bridge.fits import opened
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields import assemble
from climatorch.scores.shuffles import chosen_leads


def call(fit: dict[str, Any], method: str, path: str | None = None, **options: Any) -> Any:
    """A grid becomes a field, and anything else a table. With `path`, it is also written."""
    if not hasattr(model := opened(fit), method):
        raise InputError("This needs a field model whose target is a number.")
    lead = options.pop("lead", None) if method == "predict_field" else None
    found = getattr(model, method)(**options)
    if not hasattr(found, "coords"):
        return found
    if path is not None:
        climatorch.write_field(found, path)
    if "lead" in found.dims:
        found = found.isel(lead=chosen_leads(lead, model.leads_).argmax(), drop=True)
        found = found.dropna("time", how="all")
    if "lat" in found.coords and "place" not in found.dims:
        return to_plain(assemble.standard(found, Notes()))
    dataset = found if hasattr(found, "data_vars") else found.to_dataset()
    return (
        dataset.to_dataframe().reset_index()
        if found.dims
        else dataset.expand_dims("row").to_dataframe()
    )
