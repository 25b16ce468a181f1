"""The one exception that users are meant to see."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad usage or input. The message is one line: what was wrong, where, and what to do."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the [{extra}] extra: "
            f'run pip install ".[{extra}]" in a clone of spatialfocus'
        ) from error
