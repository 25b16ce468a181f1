"""The one exception that users are meant to see."""

import importlib
import re
from types import ModuleType

# The few keywords that are not spelled as their flags are.
_FLAGS = {"terms": "--term", "colors": "--color", "tracked": "--track"}
_KEYWORDS = {flag: keyword for keyword, flag in _FLAGS.items()}
_VALUE = r"none|\d[\d.]*(?<!\.)|[dmy]{3}|lat,lon|lon,lat|word|phrase|query|text|cp1252|utf-\d+"
# A quoted text is the user's own, and stays as it is.
_FLAG = re.compile(rf"""(?<!\w)(['"]).*?\1|(?<![\w-])(--[a-z][a-z-]*[a-z])(?: ({_VALUE})\b)?""")


class InputError(ValueError):
    """Bad usage or input. The message is one line: what was wrong, where, and what to do.

    It is written with the command line's flags, and shown to Python's users with keywords.

    >>> print(InputError("pass --time-column none, or lower --min-count"))
    pass time_column='none', or lower `min_count`
    """

    @property
    def with_flags(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return with_keywords(self.with_flags)


def flag_of(keyword: str) -> str:
    return _FLAGS.get(keyword, f"--{keyword.replace('_', '-')}")


def with_keywords(message: str) -> str:
    def keyword(match: re.Match[str]) -> str:
        _, flag, value = match.groups()
        if not flag:
            return match[0]
        name = _KEYWORDS.get(flag, flag[2:].replace("-", "_"))
        return f"{name}={value if value[0].isdigit() else repr(value)}" if value else f"`{name}`"

    return _FLAG.sub(keyword, message)


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the [{extra}] extra: "
            f'run pip install ".[{extra}]" in a clone of spatialfocus'
        ) from error
