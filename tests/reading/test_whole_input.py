"""What is decided for an input holds for all its files and rows."""

import gzip
import json

import pandas as pd
import pytest

from spatialfocus.reading import ReadOptions, open_rows
from tests.reading.samples import LOG, as_csv, assert_is_the_log, read, table_of
from tests.refusals import refused


def requests(urls):
    return "".join(json.dumps({"ClientRequestURI": url, "lat": 1, "lon": 2}) + "\n" for url in urls)


def searches(parameter, count):
    return [f"/?{parameter}=word{number}" for number in range(count)]


@pytest.mark.parametrize("quiet", ["1.log", "3.log"])
def test_a_quiet_file_does_not_choose_another_parameter(quiet, save, tmp_path):
    save(requests(searches("q", 30)), "2.log")
    save(requests(["/photo?s=large"] * 200), quiet)
    save("token", "ownership-challenge-12ab.txt")
    save(gzip.compress(b'{"content": "tests"}'), "test.txt.gz")
    assert len(read(tmp_path)) == 30


def test_two_parameters_that_could_be_the_search_are_asked_about(save, monkeypatch):
    assert len(read(save(requests(searches("s", 200))))) == 200
    with refused("--query-parameter"):
        read(save(requests(searches("s", 200) + searches("q", 2))))
    monkeypatch.setattr("spatialfocus.reading.urls._ENOUGH_ROWS", 100)
    with refused("--query-parameter"):
        read([save(requests(searches("s", 200)), "a"), save(requests(searches("q", 90)), "b")])


def test_json_fields_that_first_appear_late(save, small_blocks):
    bare = json.dumps({"text": "a long text without any place " * 3, "id": 1}) + "\n"
    tagged = '{"text": "b", "at": {"lat": 1, "lon": 2}}\n'
    whole = save(bare * 40 + tagged + bare, "whole.jsonl")
    for files in ([whole], [save(bare, "first.jsonl"), whole, save(bare, "last.jsonl")]):
        assert read(files).values.tolist() == [["b", 1, 2]]


@pytest.mark.parametrize("empty", ["[]", '{"logs": []}', '{"meta": {"result_count": 0}}'])
def test_an_empty_page_is_passed_over(empty, save):
    assert_is_the_log(read([save(empty, "a.json"), save(LOG.to_csv())]))


def test_half_a_character_in_a_key(save):
    path = save('{"query": "a", "lat": 1, "lon": 2, "\\ud83d": 1}', "a.jsonl")
    assert read(path, keep=["*"])["text"].tolist() == ["a"]


def test_the_order_of_pairs_may_show_only_in_a_later_file(save):
    files = [save(f'query,location\na,"{pair}"\n', f"{pair}.csv") for pair in ("9,48", "139,35")]
    assert read(files)["lat"].tolist() == [48, 35]


@pytest.mark.parametrize(
    "damaged", [gzip.compress(LOG.to_csv().encode())[:-20], b"notes,by\nx,y\n", b"\0\1\2"]
)
@pytest.mark.parametrize("name", ["0.csv", "2.csv"])
def test_an_unreadable_file_is_named_and_can_be_passed_over(damaged, name, save, tmp_path, caplog):
    save(LOG.to_csv(), "1.csv"), save(damaged, name)
    with refused(f"{name} .*--skip-unreadable"):
        read(tmp_path)
    assert_is_the_log(read(tmp_path, skip_unreadable=True))
    assert f"could not be read of {tmp_path / name}" in caplog.text


def test_passing_over_every_file_is_an_error(save):
    with refused("no query column"):
        read([save("a,b\n1,2", "1.csv"), save("a,b\n1,2", "2.csv")], skip_unreadable=True)


def test_a_message_lists_every_column_but_no_users_keys(save):
    wide = {f"field_{number}": 1 for number in range(90)}
    records = (json.dumps(wide | {"votes": {f"ann{'e' * n}": 1}}) for n in range(9))
    with refused(r"field_89, votes\.\*$"):
        read(save("\n".join(records), "a.jsonl"))


@pytest.mark.parametrize(
    "order", ["lat lon query", "query time lon lat", "time user lat lon query"]
)
@pytest.mark.parametrize("delimiter", ",\t")
def test_a_file_without_a_header(order, delimiter, save):
    path = save(as_csv(LOG[order.split()].astype(str).values, delimiter=delimiter), "log.txt")
    found = read(path)
    assert (
        found[["text", "lat", "lon"]].values.tolist()
        == LOG[["query", "lat", "lon"]].values.tolist()
    )
    assert ("time" in found) == ("time" in order)
    if "user" in order:
        assert_is_the_log(read(path, user_column="column2"))


def test_without_a_header_two_columns_of_words_are_asked_about(save):
    with refused("--text-column.*column1, column2, column3, column4$"):
        read(save("ann,tea,1.5,2.5\nbob,jam,3.5,4.5\n"))


CASES = pd.DataFrame({"term": "flu", "lat": range(1, 31), "lon": 9, "people": 9000})


def test_a_table_of_one_term_is_not_a_log():
    table = CASES.assign(cases=CASES.lat * 7)
    with refused(r"--count-column \(perhaps cases\).*--total-column"):
        read(table)
    rows = open_rows(table, ReadOptions(count_column="cases", total_column="people"))
    assert table_of(rows)["count"].tolist() == table["cases"].tolist()


def test_a_rare_term_still_needs_the_places_without_it():
    with refused("only the places where it occurs"):
        read(CASES.assign(count=1 + CASES.lat % 3), total_column="people")
