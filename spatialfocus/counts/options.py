"""The options that say how to count and slice an input, which mean the same in every analysis."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from spatialfocus.privacy import DEFAULT_MIN_USERS, MOST_MIN_USERS
from spatialfocus.reading.options import ReadKeywords
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.options import Option

DEFAULT_MEMORY_LIMIT = "2GB"

type Source = Any  # a path, glob, folder, DataFrame or Arrow table, a list of those, or `Counts`
type Aliases = StrPath | Mapping[str, str]
type Terms = Annotated[
    str | Sequence[str] | None,
    Option("Words in a row. Name one term or several.", "TERM", short_flag="-t"),
]
type Cluster = Annotated[str | None, Option("Run on a Dask scheduler's workers.", "ADDRESS|local")]


class CountKeywords(ReadKeywords, total=False):
    unit: Annotated[
        Literal["word", "phrase", "query"] | None,
        Option("What a term is: a word, one to three words, or a query.", by_default="phrase"),
    ]
    cell_size: Annotated[
        float | None,
        Option("A cell's side.", "DEGREES", by_default="0.1, or less for a small region"),
    ]
    keep: Annotated[Sequence[str], Option("Keep this column, for --where and --by.", "COLUMN", ())]
    keep_contacts: Annotated[
        bool, Option("Count handles, e-mail addresses and phone numbers as words.", default=False)
    ]
    aliases: Annotated[Aliases | None, Option("Other spellings of terms: redsox,red sox.", "CSV")]
    memory_limit: Annotated[
        str | int, Option("Spill to disk beyond it.", "SIZE", DEFAULT_MEMORY_LIMIT)
    ]


class InputKeywords(CountKeywords, total=False):
    min_users: Annotated[
        int,
        Option(
            "Show no term, count or position of fewer users.",
            "N",
            DEFAULT_MIN_USERS,
            within=(0, MOST_MIN_USERS),
        ),
    ]
    exclude: Annotated[
        str | Sequence[str], Option("Leave out the terms that hold these words.", "TERM", ())
    ]
    exclude_file: Annotated[StrPath | None, Option("The same, with a term on each line.", "FILE")]
    whole: Annotated[bool, Option("Take named terms as whole queries.", default=False)]
    within: Annotated[
        StrPath | Sequence[StrPath] | None,
        Option("Only the places in this area, or in any of several.", "PLACE|GEOJSON"),
    ]
