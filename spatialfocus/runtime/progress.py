"""Notes and progress bars. Both follow the level of the "spatialfocus" logger."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

lazy from tqdm import tqdm

from spatialfocus.runtime.errors import with_keywords

logger = logging.getLogger("spatialfocus")


def note(message: str) -> None:
    """Tell the user something that is not part of the result."""
    logger.info(with_keywords(message), extra={"with_flags": message})


def warn(message: str) -> None:
    """Tell the user about input that was left out. Shown in Python too, unlike a note."""
    logger.warning(with_keywords(message), extra={"with_flags": message})


@contextlib.contextmanager
def each_note_once() -> Iterator[None]:
    """Several analyses of the same counts have the same things to say."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)


def progress_bar(description: str, total: float | None = None, unit: str = "it") -> Any:
    """A tqdm bar that appears only on a terminal, and only for work that takes a while."""
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=True,
        delay=0.5,
        leave=False,
        disable=None if logger.isEnabledFor(logging.INFO) else True,
    )
