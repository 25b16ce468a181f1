"""Stored counts: a folder of parts that never change, and a manifest that names the current ones.

A writer adds files and then replaces the manifest, so the counts are always the old or the new.
"""

import contextlib
import dataclasses
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout

from spatialfocus.counts.areas import read_areas, write_areas
from spatialfocus.counts.counts import Counts
from spatialfocus.counts.packing import SUFFIX
from spatialfocus.counts.part import KIND, VERSION, Part
from spatialfocus.counts.scratch import ContainerRef, new_path
from spatialfocus.counts.settings import Settings
from spatialfocus.runtime.container import check_version
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import (
    MANIFEST,
    StrPath,
    check_folder,
    flush,
    flush_names,
    has_manifest,
)

SPILL = ".spilled-rows"
_LOCK = ".lock"
_OURS = re.compile(rf"[0-9a-f]{{16}}\.(arrow|zst)|\.[0-9a-f]{{8}}\.{MANIFEST}")


def is_store(source: Any) -> bool:
    """Whether this is a folder that `count` wrote, or began to write."""
    if not isinstance(source, str | os.PathLike):
        return False
    return has_manifest(source) or Path(source, SPILL).is_dir()


def open_store(folder: StrPath) -> Counts:
    path = Path(folder, MANIFEST)
    if not path.is_file():
        raise InputError(f"{folder} holds no counts, as counting did not finish: count again")
    damaged = InputError(f"{path} is damaged: restore it, or remove the folder and count again")
    try:
        manifest = json.loads(path.read_text("utf-8"))
        check_version(folder, manifest["version"], VERSION)
        checksum = manifest.pop("crc32", None)
        if (checksum, manifest["version"]) != (None, 1) and checksum != _checksum(manifest):
            raise damaged
        parts = []
        for part in manifest["parts"]:
            file = Path(folder, Path(part["file"]).name).resolve()
            content = ContainerRef(file, KIND, part.get("version", 1))
            parts.append(Part(part["day"], part["column"], part["entries"], content, True))
        areas = (name := manifest.get("areas")) and read_areas(Path(folder, Path(name).name))
        return Counts(Settings(**manifest["settings"]), parts, areas)
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise damaged from error


def _checksum(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest).encode())


@contextlib.contextmanager
def writing(path: StrPath) -> Iterator[Counts | None]:
    """Hold the folder's lock, yield what it has stored, and afterwards remove all else of ours."""
    folder = Path(path)
    check_folder(path)
    is_new = not folder.exists()
    if folder.is_file() or (
        not (is_new or is_store(folder)) and any(file.name != _LOCK for file in folder.iterdir())
    ):
        raise InputError(f"{path} exists and is not stored counts: choose a new folder")
    try:
        folder.mkdir(exist_ok=True)
        with FileLock(folder / _LOCK, timeout=0):
            stored = open_store(folder) if Path(folder, MANIFEST).is_file() else None
            _sweep(folder)
            try:
                (folder / SPILL).mkdir(0o770)
                yield stored
            finally:
                _sweep(folder)
                if is_new and not Path(folder, MANIFEST).is_file():
                    shutil.rmtree(folder, ignore_errors=True)
    except Timeout as error:
        raise InputError(f"another count is writing to {path}: wait for it to finish") from error
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def commit(folder: StrPath, counts: Counts) -> None:
    """Make these the stored counts. Their files are in the folder or in its SPILL."""
    parts = []
    for part in sorted(counts.parts, key=lambda part: part.day):
        listed = {"day": part.day, "column": part.column, "entries": part.entries}
        parts.append(listed | {"file": part.content.path.name, "version": part.content.version})
    settings = dataclasses.asdict(counts.settings)
    manifest = {"kind": KIND, "version": VERSION, "settings": settings, "parts": parts}
    if counts.areas is not None:
        write_areas(counts.areas, file := new_path(Path(folder)))
        flush(file)
        manifest["areas"] = file.name
    for file in _files(counts):
        if file.parent.name == SPILL:
            flush(file)
            file.replace(Path(folder, file.name))
    flush_names(folder)
    draft = Path(folder, SPILL, MANIFEST)
    draft.write_text(json.dumps(manifest | {"crc32": _checksum(manifest)}, indent=1), "utf-8")
    flush(draft)
    with contextlib.suppress(FileNotFoundError):
        shutil.copymode(Path(folder, MANIFEST), draft)
    draft.replace(Path(folder, MANIFEST))
    flush_names(folder)  # before the replaced parts are removed


def _files(counts: Counts) -> Iterator[Path]:
    for part in counts.parts:
        yield part.content.path
        if not part.is_first_format:
            yield part.content.path.with_suffix(SUFFIX)


def _sweep(folder: Path) -> None:
    """Remove replaced parts, and whatever a writer that was killed left behind."""
    listed = path.read_text("utf-8") if (path := folder / MANIFEST).is_file() else ""
    current = set(re.findall(r"[0-9a-f]{16}", listed))
    shutil.rmtree(folder / SPILL, ignore_errors=True)
    for file in folder.iterdir():
        if _OURS.fullmatch(file.name) and file.stem not in current:
            file.unlink()
