"""Notes and progress bars. Both follow the level of the "spatialfocus" logger."""

import logging
from typing import Any

logger = logging.getLogger("spatialfocus")


def note(message: str) -> None:
    """Tell the user something that is not part of the result."""
    logger.info(message)


def warn(message: str) -> None:
    """Tell the user about input that was left out. Shown in Python too, unlike a note."""
    logger.warning(message)


def progress_bar(description: str, total: float | None = None, unit: str = "it") -> Any:
    """A tqdm bar that appears only on a terminal, and only for work that takes a while."""
    from tqdm import tqdm

    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=True,
        delay=0.5,
        leave=False,
        disable=None if logger.isEnabledFor(logging.INFO) else True,
    )
