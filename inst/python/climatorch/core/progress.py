"""The one progress bar."""

from tqdm import tqdm

SECONDS_BEFORE_SHOWING = 1.0

_wanted: bool | None = None


def show_progress(wanted: bool | None) -> None:
    """Turn progress bars on or off.

    Parameters
    ----------
    wanted : bool or None
        None, the default, shows them only in a terminal.
    """
    global _wanted
    _wanted = wanted


def progress_bar(total: int, title: str, unit: str) -> tqdm:
    return tqdm(
        total=total,
        desc=title,
        unit=f" {unit}",
        leave=False,
        delay=SECONDS_BEFORE_SHOWING,
        disable=None if _wanted is None else not _wanted,
    )
