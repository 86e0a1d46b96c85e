"""Which of the images' bands a pretrained network gets, and in what order."""

from collections.abc import Sequence

from climatorch.core.checks import counted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.images.bands import band_positions, colours_first
from climatorch.nets.backbones import Timm


def matched_bands(
    net: Timm, n_expected: int, names: Sequence[str], has_scale: bool, notes: Notes
) -> list[int]:
    """`n_expected` is the weights' number of bands. Returns positions among `names`."""
    if net.bands is None:
        return _unnamed(n_expected, names, notes)
    if len(net.bands) != n_expected:
        raise InputError(
            f"The network's `bands` has {counted(len(net.bands), 'name')}, but its weights expect "
            f"{counted(n_expected, 'band')}."
        )
    positions = band_positions(net.bands, names)
    if net.weights is not None and not has_scale:
        raise InputError(
            "A file of weights does not say in what units it expects its bands. Give the `scale` "
            "and `offset` that it was trained with, such as a `scale` of 1 / 10000 for TorchGeo's "
            "Sentinel-2 MoCo weights."
        )
    unused = [name for position, name in enumerate(names) if position not in positions]
    notes.add(len(unused), "band", "left out for not being among the weights' bands", unused)
    return positions


def _unnamed(n_expected: int, names: Sequence[str], notes: Notes) -> list[int]:
    """Weights without names are taken to be for colour or for grey photographs."""
    if n_expected != 3 and (n_expected, len(names)) != (1, 1):
        raise InputError(
            f"The weights expect {counted(n_expected, 'band')}, in an order that their file does "
            "not record. Name them with the network's `bands`, and those of the images with the "
            "classifier's `bands`."
        )
    if len(names) not in (1, 3):
        notes.add(len(names), "band", "started from the weights for red, green and blue, in turn")
    return colours_first(names)
