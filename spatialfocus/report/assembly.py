"""Putting the template, style, modules and data into one file."""

import base64
import hashlib
import html
import json
import posixpath
import re
from pathlib import Path
from string import Template
from typing import Any

from spatialfocus.runtime.files import StrPath, atomic_path

PAGE = Path(__file__).with_name("page")
_RELATIVE_IMPORT = re.compile(r'(?<= from ")\.[^"]+')


def write_page(data: dict[str, Any], path: StrPath) -> None:
    rest = {name: value for name, value in data.items() if name != "sheets"}
    as_json = json.dumps(rest, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # With no "<" in it, no query can end the element that holds the data.
    as_json = as_json.replace("<", "\\u003c")
    page = Template(_read("template.html")).substitute(
        title=html.escape(data["title"]),
        # The browser runs only scripts that carry this, which no text in the data can foresee.
        nonce=hashlib.sha256(as_json.encode(errors="replace")).hexdigest()[:32],
        style=_read("style.css"),
        data=as_json,
        sheets=json.dumps(data["sheets"]),
        library=f"/*\n{_read('vendor/d3.LICENSE')}*/\n{_read('vendor/d3.min.js')}",
        modules=json.dumps({"imports": _modules()}),
    )
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace", newline="\n")


def _modules() -> dict[str, str]:
    """An import map that holds each module whole, so that the page needs no bundler."""
    names = (file.relative_to(PAGE).as_posix() for file in sorted(PAGE.rglob("*.js")))
    return {f"report/{name}": _as_url(name) for name in names if not name.startswith("vendor/")}


def _as_url(name: str) -> str:
    folder = posixpath.dirname(f"report/{name}")
    source = _RELATIVE_IMPORT.sub(lambda to: posixpath.normpath(f"{folder}/{to[0]}"), _read(name))
    source += f"//# sourceURL=report/{name}\n"
    return f"data:text/javascript;charset=utf-8;base64,{base64.b64encode(source.encode()).decode()}"


def _read(name: str) -> str:
    return (PAGE / name).read_text(encoding="utf-8")
