"""Files that are written whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from spatialfocus.runtime.errors import InputError

type StrPath = str | os.PathLike[str]

MANIFEST = "counts.json"  # marks a folder of stored counts


def check_folder(path: StrPath) -> None:
    """Refuse a path to write whose folder is missing."""
    if not Path(path).resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {Path(path).parent} does not exist")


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
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it replaces `path` only if the block succeeds."""
    target = Path(path)
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # a device or a pipe must be written to, not replaced
        return
    target = target.resolve()
    check_folder(path)
    draft = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        yield draft
        if draft.is_file():
            flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        draft.unlink(missing_ok=True)
