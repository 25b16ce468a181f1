"""Stored counts: a folder of parts that never change, and a manifest that names the current ones.

A writer adds files and then replaces the manifest, so the counts are always the old or the new.
"""

import contextlib
import dataclasses
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout

from spatialfocus.counts.counts import Counts
from spatialfocus.counts.part import KIND, VERSION
from spatialfocus.counts.scratch import ContainerRef
from spatialfocus.counts.selection import Part
from spatialfocus.counts.settings import Settings
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import MANIFEST, StrPath, atomic_path, flush, flush_names

SPILL = ".spilled-rows"
_LOCK = ".lock"
_PART_OR_DRAFT = re.compile(rf"[0-9a-f]{{16}}\.arrow|\.[0-9a-f]{{8}}\.{MANIFEST}")


def is_store(source: Any) -> bool:
    """Whether this is a folder that `count` wrote, or began to write."""
    if not isinstance(source, str | os.PathLike):
        return False
    if _has_manifest(source):
        with Path(source, MANIFEST).open("rb") as manifest:
            if KIND.encode() in manifest.read(100):
                return True
    return os.path.isdir(Path(source, SPILL))  # noqa: PTH112


def _has_manifest(folder: StrPath) -> bool:
    return os.path.isfile(Path(folder, MANIFEST))  # noqa: PTH113 (Path's raises on a long glob)


def open_store(folder: StrPath) -> Counts:
    if not _has_manifest(folder):
        raise InputError(f"{folder} holds no counts, as counting did not finish: count again")
    try:
        manifest = json.loads(Path(folder, MANIFEST).read_text("utf-8"))
        if manifest["version"] > VERSION:
            raise InputError(
                f"{folder} has format version {manifest['version']}, from a newer release: "
                "upgrade spatialfocus to open it"
            )
        settings = Settings(**manifest["settings"] | {"keep": tuple(manifest["settings"]["keep"])})
        parts = [
            Part(
                part["day"],
                part["column"],
                part["entries"],
                ContainerRef(Path(folder, Path(part["file"]).name).resolve(), KIND, VERSION),
            )
            for part in manifest["parts"]
        ]
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(
            f"{Path(folder, MANIFEST)} is damaged: restore it, or remove the folder and count again"
        ) from error
    return Counts(settings, parts)


@contextlib.contextmanager
def writing(path: StrPath) -> Iterator[Counts | None]:
    """Hold the folder's lock, yield what it has stored, and afterwards remove all else of ours."""
    folder = Path(path)
    is_new = not folder.exists()
    if folder.is_file() or (
        not (is_new or is_store(folder)) and any(file.name != _LOCK for file in folder.iterdir())
    ):
        raise InputError(f"{path} exists and is not stored counts: choose a new folder")
    try:
        folder.mkdir(exist_ok=True)
        with FileLock(folder / _LOCK, timeout=0):
            stored = open_store(folder) if _has_manifest(folder) else None
            _sweep(folder)
            try:
                (folder / SPILL).mkdir(0o770)
                yield stored
            finally:
                _sweep(folder)
                if is_new and not _has_manifest(folder):
                    shutil.rmtree(folder, ignore_errors=True)
    except Timeout as error:
        raise InputError(f"another count is writing to {path}: wait for it to finish") from error
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def commit(folder: StrPath, settings: Settings, parts: Sequence[Part]) -> None:
    """Make these parts, whose files are in the folder or its SPILL, the stored counts."""
    listed = []
    for part in sorted(parts, key=lambda part: part.day):
        file = part.stored.content
        assert isinstance(file, Path)
        if file.parent.name == SPILL:
            flush(file)
            file.replace(Path(folder, file.name))
        listed.append(
            {"day": part.day, "column": part.column, "entries": part.entries, "file": file.name}
        )
    flush_names(folder)
    manifest = {"kind": KIND, "version": VERSION, "settings": dataclasses.asdict(settings)}
    with atomic_path(Path(folder, MANIFEST)) as draft:
        draft.write_text(json.dumps(manifest | {"parts": listed}, indent=1), "utf-8")
    flush_names(folder)  # before the replaced parts are removed


def _sweep(folder: Path) -> None:
    """Remove replaced parts, and whatever a writer that was killed left behind."""
    parts = open_store(folder).parts if _has_manifest(folder) else []
    current = {part.stored.content for part in parts}
    shutil.rmtree(folder / SPILL, ignore_errors=True)
    for file in folder.iterdir():
        if _PART_OR_DRAFT.fullmatch(file.name) and file.resolve() not in current:
            file.unlink()
