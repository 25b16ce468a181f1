"""A command's flags, made from the options that its Python function declares."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from spatialfocus.runtime.errors import flag_of
from spatialfocus_cli.common import given, spare_inputs
lazy from spatialfocus.counts.terms import read_lines
lazy from spatialfocus.runtime.options import Keyword, keywords_of

inputs_argument = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)


class ApiCommand(click.Command):
    """A command with a flag for each option of `api()`, a function or a TypedDict of keywords.

    The callback gets the options that were given, so that the library's defaults apply to the rest.
    `api` is asked only when the flags are needed, so listing the commands imports nothing.
    """

    def __init__(
        self,
        *arguments: Any,
        api: Callable[[], Any],
        without: Sequence[str] = (),
        required: Sequence[str] = (),
        **settings: Any,
    ) -> None:
        super().__init__(*arguments, **settings)
        self._api, self._without, self._required = api, without, required

    @functools.cached_property
    def _flags(self) -> list[click.Parameter]:
        taken, flags = {*self._without, *(param.name for param in self.params)}, []
        for name, keyword in keywords_of(self._api()).items():
            if name not in taken:
                flags.append(_flag(keyword))
            if name == "terms":
                help = "More terms, one on each line."
                flags.append(click.Option(["--terms-file"], metavar="FILE", help=help))
        return list(flags)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own = super().get_params(ctx)
        return [*own[: len(self.params)], *self._flags, *own[len(self.params) :]]

    def invoke(self, ctx: click.Context) -> Any:
        values = ctx.params
        spare_inputs(values)
        if path := values.get("terms_file"):
            values["terms"] = [*values["terms"], *read_lines(path)]
        for name in self._required:
            if values[name] in (None, ()):
                raise click.UsageError(f"{self.name} needs {flag_of(name)}")
        flags = {str(flag.name): values.pop(str(flag.name)) for flag in self._flags}
        values |= given(flags | {"terms_file": None})
        return super().invoke(ctx)


def _flag(keyword: Keyword) -> click.Option:
    names = [*filter(None, [keyword.option.short_flag]), flag_of(keyword.name), keyword.name]
    if keyword.kinds == (bool,):
        return click.Option(names, is_flag=True, default=None, help=keyword.description)
    kind: Any = keyword.kinds[0] if keyword.kinds in ((int,), (float,)) else str
    return click.Option(
        names,
        type=click.Choice(keyword.choices) if keyword.choices else kind,
        multiple=keyword.repeats,
        metavar=keyword.option.metavar,
        help=keyword.description,
    )
