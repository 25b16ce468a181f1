"""Options that are declared once, for the signature, the docstring and the command line alike.

An option is a keyword whose type is `Annotated[..., Option(...)]`. It stands in a function's own
signature, or in a TypedDict that several functions take as `**keywords: Unpack[...]`.
"""

import functools
import math
import types
import typing
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal
lazy import annotationlib
lazy import difflib
lazy import inspect
lazy import textwrap

from spatialfocus.runtime.errors import InputError, flag_of, with_keywords
from spatialfocus.runtime.threads import without_blas_threads


@dataclass(frozen=True)
class Option:
    """What a keyword means. Flags in `help` are shown to Python's users as keywords.

    `default` is for the keywords of a TypedDict, which has none of its own. `by_default` says in
    words what leaving the option out does. A number must lie `within` two bounds.
    """

    help: str
    metavar: str | None = None
    default: Any = None
    by_default: str | None = None
    within: tuple[float, float] | None = None
    short_flag: str | None = None


@dataclass(frozen=True)
class Keyword:
    """An option of one function. `kinds` are the types that it takes, besides None."""

    name: str
    annotation: Any
    kinds: tuple[Any, ...]
    option: Option

    @property
    def choices(self) -> tuple[str, ...]:
        literal = all(typing.get_origin(kind) is Literal for kind in self.kinds)
        return sum(map(typing.get_args, self.kinds), ()) if literal else ()

    @property
    def repeats(self) -> bool:
        return any(typing.get_origin(kind) is Sequence for kind in self.kinds)

    @property
    def description(self) -> str:
        default = self.option.by_default or self.option.default
        default = f"{default:g}" if isinstance(default, float) else default
        return self.option.help + (f"  [default: {default}]" if default else "")

    def check(self, value: Any) -> None:
        if value is None:
            return
        flag = flag_of(self.name)
        if self.choices and value not in self.choices:
            raise InputError(f"{flag} must be {' or '.join(self.choices)}, not {value!r}")
        if self.option.within:
            low, high = self.option.within
            if isinstance(value, str) or not (low <= value <= high and math.isfinite(value)):
                bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
                raise InputError(f"{flag} must be a number {bounds}, not {value!r}")


@functools.cache
def keywords_of(owner: Any) -> dict[str, Keyword]:
    """The options of a function or of a TypedDict."""
    if typing.is_typeddict(owner):
        hints = typing.get_type_hints(owner, include_extras=True)
        return {name: keyword for name in hints for keyword in _declared(name, hints[name])}
    function = inspect.unwrap(owner)
    found: dict[str, Keyword] = {}
    # Read as text, so that asking for --help does not import what the function returns.
    signature = inspect.signature(function, annotation_format=annotationlib.Format.STRING)
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            found |= keywords_of(*typing.get_args(eval(parameter.annotation, function.__globals__)))
            continue
        for keyword in _declared(name, eval(parameter.annotation, function.__globals__)):
            default = None if parameter.default is parameter.empty else parameter.default
            found[name] = replace(keyword, option=replace(keyword.option, default=default))
    return found


def check_keywords(owner: Any, given: dict[str, Any], others: Sequence[str] = ()) -> None:
    """Refuse a value that an option cannot have, and a name that is no option nor in `others`."""
    keywords = keywords_of(owner)
    for name, value in given.items():
        if name in keywords:
            keywords[name].check(value)
        elif name not in others:
            nearest = difflib.get_close_matches(name, [*keywords, *others], 1, 0.5)
            hint = f": did you mean {nearest[0]!r}?" if nearest else ""
            raise TypeError(f"unexpected keyword {name!r}{hint}")


def with_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Check a public function's options on each call, and list them in its signature and help."""
    own = inspect.signature(function, annotation_format=annotationlib.Format.STRING)
    parameters = {n: p for n, p in own.parameters.items() if p.kind is not p.VAR_KEYWORD}

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        given = dict(zip(parameters, arguments, strict=False)) | keywords
        check_keywords(function, given, list(parameters))
        with without_blas_threads():
            return function(*arguments, **keywords)

    listed, lines = dict(parameters), ["Options", "-------"]
    for name, keyword in keywords_of(function).items():
        new = inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=keyword.option.default
        )
        listed[name] = listed.get(name, new).replace(annotation=keyword.annotation)
        described = textwrap.fill(with_keywords(keyword.description), 92)
        lines += [name, textwrap.indent(described, "    ")]
    checked.__signature__ = own.replace(parameters=list(listed.values()))  # type: ignore[attr-defined]
    checked.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\n" + "\n".join(lines)
    return typing.cast(Function, checked)


def _declared(name: str, annotation: Any) -> Iterator[Keyword]:
    annotation = getattr(annotation, "__value__", annotation)  # of a `type` statement
    if typing.get_origin(annotation) is Annotated:
        kind, option = typing.get_args(annotation)
        yield Keyword(name, kind, tuple(_members(kind)), option)


def _members(kind: Any) -> Iterator[Any]:
    kind = getattr(kind, "__value__", kind)
    if isinstance(kind, types.UnionType):
        for member in typing.get_args(kind):
            yield from _members(member)
    elif kind is not types.NoneType:
        yield kind
