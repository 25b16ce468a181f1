"""Putting the template, style, scripts and data into one file."""

import base64
import hashlib
import html
import json
from pathlib import Path
from string import Template
from typing import Any

from spatialfocus.runtime.files import StrPath, atomic_path

PAGE = Path(__file__).with_name("page")
# They become one script, so each may use what the earlier ones define.
SCRIPTS = (
    "common",
    "map",
    "rates",
    "charts",
    "terms",
    "places",
    "spheres",
    "time",
    "about",
    "main",
)


def write_page(data: dict[str, Any], path: StrPath) -> None:
    library = f"/*\n{_read('vendor/d3.LICENSE')}*/\n{_read('vendor/d3.min.js')}"
    script = "\n".join(_read(f"{name}.js") for name in SCRIPTS)
    as_json = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    page = Template(_read("template.html")).substitute(
        title=html.escape(data["title"]),
        # The browser runs these two scripts and no other, and fetches nothing.
        script_hashes=" ".join(map(_hash, (library, script))),
        style=_read("style.css"),
        # With no "<" in it, no query can end the element that holds the data.
        data=as_json.replace("<", "\\u003c"),
        library=library,
        script=script,
    )
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace", newline="\n")


def _read(name: str) -> str:
    return (PAGE / name).read_text(encoding="utf-8")


def _hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
