"""Files that are written whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
lazy import tempfile

lazy from filelock import FileLock

from spatialfocus.runtime.errors import InputError

type StrPath = str | os.PathLike[str]

MANIFEST = "counts.json"  # marks a folder of stored counts
COUNTS_KIND = "spatialfocus counts"
_PRIVATE = ".spatialfocus-"
_LOCK, _WAS_LOCKED = ".lock", ".was-locked"


def has_manifest(folder: StrPath) -> bool:
    """Whether a folder holds stored counts."""
    try:
        with Path(folder, MANIFEST).open("rb") as manifest:
            return COUNTS_KIND.encode() in manifest.read(100)
    except OSError:
        return False


def check_folder(path: StrPath) -> None:
    """Refuse a path to write whose folder is missing, or is part of stored counts."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
    for folder in filter(has_manifest, target.parents):
        raise InputError(f"cannot write {path}: {folder} holds stored counts, so write elsewhere")


def flush(file: Path) -> None:
    """Wait until a file would survive a power cut."""
    with file.open("rb+") as written:
        os.fsync(written.fileno())


def flush_names(folder: StrPath) -> None:
    """The same for the names in a folder, on the systems that can."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        os.fsync(descriptor)


@contextlib.contextmanager
def private_folder(parent: StrPath | None = None) -> Iterator[Path]:
    """A new hidden folder, by default among the system's temporary files, for as long as the block.

    It is locked meanwhile, so the next run in the same place can tell if its owner was killed.
    """
    folder = Path(tempfile.mkdtemp(prefix=_PRIVATE, dir=parent))
    try:
        with FileLock(folder / _LOCK, thread_local=False):
            (folder / _WAS_LOCKED).touch()
            clear_abandoned(folder.parent)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(parent: Path) -> None:
    """Remove the private folders of runs that were killed."""
    for mark in parent.glob(f"{_PRIVATE}*/{_WAS_LOCKED}"):
        with contextlib.suppress(OSError):  # which a lock that is taken raises too
            if not mark.parent.is_symlink():
                with FileLock(mark.with_name(_LOCK), timeout=0):
                    pass
                shutil.rmtree(mark.parent)


@contextlib.contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it replaces `path` only if the block succeeds."""
    target = Path(path)
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # a device or a pipe must be written to, not replaced
        return
    target = target.resolve()
    check_folder(path)
    if has_manifest(target):
        raise InputError(f"cannot write {path}: it holds stored counts, so write elsewhere")
    try:
        with private_folder(target.parent) as folder:
            draft = folder / "draft" / target.name  # apart from the lock, whatever its name
            draft.parent.mkdir()
            yield draft
            if draft.is_file():
                flush(draft)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
