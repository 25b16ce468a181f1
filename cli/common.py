"""What the three commands share: error handling, and the options that mean the same everywhere."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

import click

from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import each_note_once, logger
from spatialfocus.runtime.threads import THREADS_VARIABLE
lazy from spatialfocus.reading.sources import would_read
lazy from spatialfocus.runtime.output import check_output_path

Command = TypeVar("Command", bound=Callable[..., Any])

CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}
_NOT_PATHS = {"output", "terms", "text"}
_MAY_BE_FOLDERS = {"inputs", "model", "totals"}
BAD_INPUT = 2
INTERRUPTED = 130


def run(command: click.Command, arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command as a program: bad input gets one line, and nothing gets a traceback."""
    _tune_process()
    notes = logging.StreamHandler()
    notes.setFormatter(logging.Formatter("%(with_flags)s"))
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    interrupted = _watch_for_interrupts()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    status = 0
    try:
        with each_note_once():
            command.main(arguments, command.name, standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = BAD_INPUT
    except click.ClickException as error:
        status = _fail(command, error.format_message())
    except click.Abort:
        _exit_now(INTERRUPTED)
    except BrokenPipeError, SystemExit:
        _exit_now(0)  # the reader has what it wanted; click turns the first into the second
    except InputError as error:
        status = _fail(command, error.with_flags)
    except OSError as error:
        status = _fail(command, str(error))
    except MemoryError:
        status = _fail(command, "out of memory")
    finally:
        if interrupted.is_set():  # whatever error a library has made of it
            _exit_now(INTERRUPTED)
    gc.freeze()  # or the interpreter would search all of numba for garbage on its way out
    sys.exit(status)


def _tune_process() -> None:
    # Arrow would reserve 1 GB of address space at once, and fail under a modest `ulimit -v`.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")
    # Our own threads fill the cores, and BLAS's would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage: looking for it takes a fifth of a small job.
    gc.set_threshold(200_000)


def _watch_for_interrupts() -> threading.Event:
    """Make being terminated clean up as Ctrl-C does, and let neither be lost."""
    interrupted = threading.Event()

    def interrupt(_number: int, _frame: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    def try_again(unraisable: Any) -> None:
        # Python drops an exception that arrives in a finaliser, as it often does during imports.
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
        else:
            sys.__unraisablehook__(unraisable)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    sys.unraisablehook = try_again
    return interrupted


def _exit_now(status: int) -> NoReturn:
    """Remove temporary files, but do not wait for running threads as a normal exit would."""
    atexit._run_exitfuncs()
    os._exit(status)


def _fail(command: click.Command, message: str) -> int:
    click.echo(f"{command.name}: error: {' '.join(message.split())}", err=True)
    return BAD_INPUT


class Commands(click.Group):
    """Subcommands that refuse an option given twice, where click would drop the first value."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            parser = command.make_parser(click.Context(command, ctx))
            for option, times in Counter(parser.parse_args(list(rest))[2]).items():
                if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                    raise click.UsageError(f"{option.opts[-1]} takes one value: give it once")
        return name, command, rest


def options(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Bundle click decorators, in the order that --help lists them."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def example(*lines: str) -> str:
    """An epilog for --help that click will not re-wrap."""
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def given(values: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set, so that the library's defaults apply to the rest."""
    return {name: value for name, value in values.items() if value is not None and value != ()}


def _set_quiet(_context: click.Context, _option: click.Parameter, quiet: bool) -> None:
    if quiet:
        logger.setLevel(logging.ERROR)


def _set_threads(_context: click.Context, _option: click.Parameter, threads: int | None) -> None:
    if threads:
        os.environ[THREADS_VARIABLE] = str(threads)


def _check_output(_context: click.Context, _option: click.Parameter, path: str | None) -> Any:
    if path is not None:
        check_output_path(path)
    return path


def spare_inputs(values: dict[str, Any]) -> None:
    """Refuse an output file that another argument names as something to read."""
    output = values.get("output")
    if not (output and os.path.isfile(output)):
        return
    for option in values.keys() - _NOT_PATHS:
        names = values[option] if isinstance(values[option], tuple) else [values[option]]
        for name in (name for name in names if isinstance(name, str)):
            may_read = option in _MAY_BE_FOLDERS or not os.path.isdir(name)
            if may_read and would_read(name, output):
                raise InputError(f"{output} is an input too: write to another file")


run_options = options(
    click.option(
        "--threads",
        type=click.IntRange(1),
        metavar="N",
        callback=_set_threads,
        expose_value=False,
        help="Threads to use.  [default: one per core]",
    ),
    click.option(
        "-q",
        "--quiet",
        is_flag=True,
        callback=_set_quiet,
        expose_value=False,
        help="Show no progress and no notes.",
    ),
)

table_output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    callback=_check_output,
    help="Write .csv, .json, .jsonl, .parquet or .geojson instead of printing.",
)
