"""The same log after a spreadsheet, another locale or another program has been at it."""

import csv
import gzip
import io
import re
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spatialfocus.reading import open_documents, open_rows
from spatialfocus.reading.formats import quotes
from tests.reading.samples import LOG, as_csv, assert_is_the_log, read, table_of
from tests.refusals import refused

HEADER, RECORDS = list(LOG), LOG.astype(str).values.tolist()
CLEAN = as_csv([HEADER, *RECORDS])
HEAD, BODY = CLEAN.split("\n", 1)

SPELLINGS = {
    "semicolons": LOG.to_csv(sep=";", decimal=",", index=False),
    "sep line": "sep=;\r\n" + LOG.to_csv(sep=";", decimal=",", index=False),
    "quoted decimal commas": LOG.to_csv(decimal=",", index=False),
    "bars": LOG.to_csv(sep="|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "title rows": 'Search report,,,,\n"Exported 1 May, 2024"\nQuery,all\n\n' + CLEAN,
    "all quoted": as_csv([HEADER, *RECORDS], quoting=csv.QUOTE_ALL),
    "backslashes": as_csv(
        [HEADER, *RECORDS], quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"
    ),
    "unquoted tabs": "\n".join(map("\t".join, [HEADER, *RECORDS])),
    "spaces": "\n".join(
        ", ".join(f'"{v.replace(chr(34), 2 * chr(34))}"' for v in r) for r in [HEADER, *RECORDS]
    ),
    "spare delimiters": as_csv([HEADER, *(r + [""] * (n % 3) for n, r in enumerate(RECORDS))]),
    "short rows": as_csv(
        [[*HEADER, "note"], *(r + ["x"] * (n % 2) for n, r in enumerate(RECORDS))]
    ),
    "header repeated": as_csv([HEADER, *RECORDS[:9], HEADER, *RECORDS[9:]]),
    "other names": "Timestamp,User ID,Latitude (°), LNG ,Search Term\n" + BODY,
    "prefixed names": "event_time,client_id,geo_lat,geo_lon,keyword\n" + BODY,
    "hemispheres": LOG.assign(
        lat=[f"{abs(v)}° {'NS'[v < 0]}" for v in LOG.lat],
        lon=[f"{int(abs(v))}°{abs(v) % 1 * 60:.4f}′{'EW'[v < 0]}" for v in LOG.lon],
    ).to_csv(),
    "typeset minus": LOG.assign(lon=[f" {v} ".replace("-", "−") for v in LOG.lon]).to_csv(),
    "accounting minus": LOG.assign(lon=[f"({-v})" if v < 0 else v for v in LOG.lon]).to_csv(),
    "date and time apart": LOG.assign(date=LOG.time.dt.date, time=LOG.time.dt.time).to_csv(),
    "gzip in two members": gzip.compress(CLEAN[:99].encode()) + gzip.compress(CLEAN[99:].encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_reads_as_the_clean_log(name, save, small_blocks):
    rows = open_rows(save(SPELLINGS[name]))
    assert_is_the_log(table_of(rows))
    assert not rows.skipped


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_other_encodings_ask_for_the_flag(encoding, save):
    path = save(CLEAN.encode(encoding))
    with refused("--encoding"):
        read(path)
    assert_is_the_log(read(path, encoding=encoding))


def test_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    path = tmp_path / "log.xlsx"
    cells = LOG.assign(time=LOG.time.dt.tz_localize(None)).replace({"911": 911, "=1+1": "1+1"})
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"About": ["searches"]}).to_excel(writer, sheet_name="Cover")
        cells.to_excel(writer, sheet_name="March", startrow=3, startcol=1, index=False)
        writer.sheets["March"]["A1"] = "Search report"
    assert_is_the_log(read(path), LOG.replace({"=1+1": "1+1"}))
    with pd.ExcelWriter(path, mode="a") as writer:
        cells[:2].to_excel(writer, sheet_name="April")
    with refused(r"March, April.*--sheet"):
        read(path)
    assert len(read(path, sheet="April")) == 2


def test_folders_globs_and_lists_hold_each_file_once(save, tmp_path):
    first = save(LOG[:20].to_csv(), "logs/site=a/day 9.csv")
    save(gzip.compress(LOG[20:].to_csv(sep=";").encode()), "logs/site=b/day 10.csv.gz")
    for litter in ("README.txt", "_SUCCESS", ".hidden.csv", "chart.png", "site=b/empty.csv"):
        save("" if "empty" in litter else "litter", f"logs/{litter}")
    folder = tmp_path / "logs"
    for source in (folder, f"{folder}/*/day*", [first, folder]):
        assert_is_the_log(read(source))
    assert_is_the_log(read(folder, where="site=b"), LOG[20:])


@pytest.mark.parametrize(
    "content", [CLEAN.encode(), gzip.compress(CLEAN.encode()), LOG.to_parquet()]
)
def test_standard_input(content, monkeypatch, small_blocks):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_is_the_log(read("-"))


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("columns", ["query lat lon", "lat query lon", "user lat lon query"])
def test_an_unescaped_quote_does_not_swallow_rows(delimiter, columns, save, small_blocks):
    queries = ['"red sox', "cubs", '"red sox" tickets', '"', "mets", '"open', 'tv 27"']
    queries += ['"far apart', *["between"] * 90, '12"', "last"]
    others = {"lat": "1.5", "lon": "-2", "user": "ann"}
    records = [columns.split(), *([others.get(c, q) for c in columns.split()] for q in queries)]
    assert read(save("\n".join(map(delimiter.join, records))))["text"].tolist() == queries


def test_a_text_of_several_lines_with_commas_is_one_text(save):
    texts = ["well, then\nyes, no", "eggs,milk\nrice,tea", "to do\n2 eggs, tea"]
    for records in (
        [["id", "text"], *enumerate(texts)],
        [["text", "id"], *zip(texts, "123", strict=True)],
    ):
        assert (
            table_of(open_documents(save(as_csv(records)), located=False))["text"].tolist() == texts
        )


TEXTS = st.text(st.sampled_from('ab "\\,;\n\r\u2028é'), min_size=1, max_size=8).filter(str.strip)


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    texts=st.lists(TEXTS, min_size=1, max_size=25),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_comes_back(texts, delimiter, quoting, save, small_blocks):
    records = [["lat", "text", "lon"], *([1, text, 2] for text in texts * 5)]
    path = save(as_csv(records, delimiter=delimiter, quoting=quoting, lineterminator="\r\n"))
    assert read(path)["text"].tolist() == texts * 5


def test_documents_stay_aligned_with_their_lines(save, small_blocks):
    texts = ["", "text", 'a "b, c', "", "one\u2028row", " ", "last"] * 60
    path = save("\r\n".join(texts) + "\r\n", "documents.txt")
    assert table_of(open_documents(path, located=False))["text"].tolist() == texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,x\n2,\n3,"y\nz"\n'),
        ("a.txt", 'id,text\n1,x\n2,\n3,"y\nz"\n'),
        ("a.csv", 'text\nx\n\n"y\nz"\n'),
        ("a.jsonl", '{"text": "x"}\n{"text": null}\n\n{"text": "y\\nz"}\n'),
    ],
)
def test_documents_in_a_table_keep_their_empty_rows(name, content, save):
    found = table_of(open_documents(save(content, name), located=False))
    assert found["text"].tolist() == ["x", "", "y\nz"]


def test_a_malformed_document_is_an_error_rather_than_a_gap(save):
    with refused(r"line 3 .* 3 fields"):
        table_of(open_documents(save("id,text\n1,a\n2,b,c\n"), located=False))


def test_a_column_can_be_kept_where_it_is_present():
    found = table_of(open_documents(LOG, located=False, keep_if_present=["user", "region"]))
    assert list(found) == ["text", "keep:user"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(['"', '""', '"a"', '",', ',"', ",", "ab", "\n", "\r\n"]), max_size=20)
)
def test_the_quick_check_of_quotes_equals_a_regular_expression(parts):
    text = "".join(parts) + "\n"
    text += "\n" * (-len(text) % 8)
    field = r'(?:"(?:[^"\n]|"")*"|[^",\n]*)'
    expected = re.fullmatch(rf"(?:{field}(?:,{field})*\r?\n)*", text) is not None
    words = np.frombuffer(text.encode(), "<u8")
    assert quotes._lines_are_standard(words, np.uint64(ord(","))) == expected
