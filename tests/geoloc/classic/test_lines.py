import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from geoloc.classic import Lines, blocks, read_feature_lines
from geoloc.classic.lines import split_features
from spatialfocus.reading import sources
from tests.refusals import refused

CLEAN = b"42.5,-71,Red,sox\n0,0\n-33.9,151.2,caf\xc3\xa9,7\n"
DOCUMENTS = [(42.5, -71, ["Red", "sox"]), (0, 0, []), (-33.9, 151.2, ["café", "7"])]


@pytest.fixture
def read(tmp_path):
    def read(content, located=True):
        (tmp_path / "lines.txt").write_bytes(content)
        lines = Lines.join(read_feature_lines(tmp_path / "lines.txt", located))
        features = lines.tokens.to_lists()
        return list(zip(lines.lat, lines.lon, features, strict=True)) if located else features

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(sources, "HEAD_BYTES", 16)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 16)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 24)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b",", b" "),
        CLEAN.replace(b",", b" , "),
        CLEAN.replace(b"\n", b",,\n\n,,\n"),
        CLEAN.replace(b"42.5", b"+4.25e1"),
        b"\xef\xbb\xbf" + CLEAN,
        b"lat,lon,text\n" + CLEAN,
        b"Latitude, Longitude, Words\r\n" + CLEAN,
        gzip.compress(CLEAN, mtime=0),
        gzip.compress(CLEAN[:20], mtime=0) + gzip.compress(CLEAN[20:], mtime=0),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == DOCUMENTS


def test_without_positions_every_line_is_a_document(read):
    assert read(b"a b,c\n\n , \nlat,lon", False) == [["a", "b", "c"], [], [], ["lat", "lon"]]


def test_features_that_are_not_utf8_stay_distinct(read, caplog):
    [[one, other, again]] = read(b"caf\xe9,caf\xe8,caf\xe9", False)
    assert one == again != other
    assert "not all UTF-8" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"91,0,a", "not on the Earth"),
        (b"10,181,a", "not on the Earth"),
        (b",10,5,a", "missing"),
        (b"10,,5,a", "missing"),
        (b"10", "decimal degrees"),
        (b"10N,5E,a", "decimal degrees"),
        (b"10,nan,a", "decimal degrees"),
        (b"10\t5\ta", "tabs"),
        (b"10,5;5,1;a", "semicolons"),
        (b'"10","5",a', "quotation"),
        (b"lon,lat,text", "header"),
    ],
)
def test_a_malformed_line_is_reported_with_its_number(read, small_blocks, line, cause):
    with refused(rf"^line 14 of .*lines\.txt.*{cause}"):
        read(CLEAN * 4 + b"\n" + line + b"\n" + CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no documents"),
        (b"lat,lon\n\n", "no documents"),
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(CLEAN * 100, mtime=0)[:-12], "damaged"),
    ],
)
def test_an_unusable_file_is_refused(read, content, cause):
    with refused(cause):
        read(content)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), max_examples=50)
@given(st.lists(st.text("aB1,\t #é東", max_size=12), min_size=1, max_size=12))
def test_lines_and_texts_split_at_commas_and_spaces_only(read, small_blocks, texts):
    expected = [[word for word in text.replace(",", " ").split(" ") if word] for text in texts]
    assert read("".join(f"{text}\n" for text in texts).encode(), False) == expected
    assert split_features(texts).to_lists() == expected
