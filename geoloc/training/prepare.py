"""`geoloc prepare`: cleaning texts and splitting them for training, validation and testing."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Unpack

import numpy as np
import pandas as pd

from geoloc.options import RegionsOption, Seed
from geoloc.training.documents import (
    USUAL_LABELS,
    join_batches,
    label_column,
    open_texts,
    positions,
    region_source,
    users,
)
from geoloc.training.examples import Examples, split
from geoloc.training.given import as_authors
from geoloc.training.regions import make_regions
from spatialfocus.reading import KEEP, Inputs, ReadKeywords
from spatialfocus.reading.report import EMPTY_QUERY
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath, atomic_path
from spatialfocus.runtime.options import Option, with_options
from spatialfocus.runtime.output import write_table
from spatialfocus.runtime.progress import warn
from spatialfocus.text.hashes import hash_strings
from spatialfocus.text.words import as_strings, hash_without_urls

PARTS = ("train", "validation", "test")


@dataclass(frozen=True)
class Prepared:
    """The three parts, and a `report` of what became of every row."""

    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame
    report: pd.DataFrame


@with_options
def prepare(
    inputs: Inputs,
    output: StrPath | None = None,
    *,
    regions: RegionsOption = None,
    shares: Sequence[float] = (80, 10, 10),
    seed: Seed = 0,
    overwrite: Annotated[bool, Option("Replace parts that are already in the folder.")] = False,
    **reading: Unpack[ReadKeywords],
) -> Prepared:
    """Drop unusable rows and duplicates, and split the rest region by region.

    An author's texts stay in one part, as do texts equal but for URLs, spacing and case. The parts
    have `text`, `lat`, `lon`, `region` and the other columns, and go to Parquet files in `output`.
    """
    if len(shares) != len(PARTS) or not (shares[0] > 0 and all(0 <= s < np.inf for s in shares)):
        raise InputError("the split needs three shares, none negative and the first above 0")
    paths = [] if output is None else [Path(output, f"{part}.parquet") for part in PARTS]
    if not overwrite and (existing := [path for path in paths if path.exists()]):
        raise InputError(f"{existing[0]} exists: choose another folder, or pass --overwrite")
    column = label_column(regions)
    reading.setdefault("max_skipped", 1.0)  # dropping rows is the job, and the report shows them
    rows = open_texts(inputs, reading, None, ["*", *filter(None, [column])], USUAL_LABELS)
    first = next(rows.files())
    table = join_batches(rows.batches())
    texts, (lat, lon) = as_strings(table["text"]), positions(table)
    only_urls = hash_without_urls(texts) == hash_without_urls([""])
    same = pd.DataFrame({"text": hash_strings(texts), "lat": lat, "lon": lon})
    if np.isnan(lat).any() and column:  # the label is all the position that they have
        same["label"] = table[KEEP + column].to_numpy()
    duplicate = same.duplicated().to_numpy() & ~only_urls
    table = table.filter(~only_urls & ~duplicate)
    if not len(table):
        raise InputError(f"no row of {rows.name} is left: every text is only a URL")

    lat, lon = positions(table)
    made, region = make_regions(lat, lon, region_source(table, regions)[0], seed)
    clean = (
        table.select(["text", *["lat", "lon"] * made.are_placed])
        .to_pandas()
        .assign(region=made.names[region])
    )
    roles = first.layout.roles()
    replaced = {
        *clean.columns,
        *roles["text"],
        *roles.get("position", ()),
        *first.columns.file.constants,
    }
    for name in table.column_names:
        if name.startswith(KEEP) and name.removeprefix(KEEP) not in replaced:
            clean[name.removeprefix(KEEP)] = table[name].to_pandas()
    author = as_authors(users(table), len(table))
    part = split(Examples(as_strings(table["text"]), lat, lon, region, author), shares, seed)
    parts = [clean[part == number].reset_index(drop=True) for number in range(len(PARTS))]
    for name, share, frame in zip(PARTS, shares, parts, strict=True):
        if share and frame.empty:
            warn(f"the {name} part is empty, as the regions have too few authors or distinct texts")
    if output is not None:
        Path(output).mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as drafts:  # all three or none, since they belong together
            for frame, path in zip(parts, paths, strict=True):
                write_table(frame, drafts.enter_context(atomic_path(path)))

    dropped = {"empty text" if c == EMPTY_QUERY else c: n for c, n in rows.skipped.most_common()}
    dropped |= {"only a URL": only_urls.sum(), "duplicate text and position": duplicate.sum()}
    outcomes = [("dropped", cause, count) for cause, count in dropped.items()]
    outcomes += [("kept", name, len(frame)) for name, frame in zip(PARTS, parts, strict=True)]
    report = pd.DataFrame(outcomes, columns=["outcome", "detail", "rows"])
    report["percent"] = (100 * report["rows"] / report["rows"].sum()).round(2)
    return Prepared(parts[0], parts[1], parts[2], report)
