"""Who is one user, and what messages may show of them."""

import contextlib
import logging

import pandas as pd
import pytest

import spatialfocus
from spatialfocus import InputError
from spatialfocus.reading import open_rows
from tests.reading.samples import FULL, LOG, assert_is_the_log, read
from tests.refusals import refused

UNPLACED = LOG.drop(columns=["lat", "lon", "user"])


@pytest.mark.parametrize(
    "chain", ["{ip}", "{ip}, 10.1.0.{row}", "192.168.0.{row}, {ip}, 13.0.0.{row}", "unknown,{ip}"]
)
def test_a_visitor_is_the_first_public_address(chain, database):
    forwarded = [chain.format(ip=ip, row=row) for row, ip in enumerate(FULL.ip)]
    log = UNPLACED.assign(remote_addr="13.0.0.200", http_x_forwarded_for=forwarded)
    assert_is_the_log(read(log, geoip=database))
    assert_is_the_log(read(log, geoip=database, ip_column="http_x_forwarded_for"))
    assert_is_the_log(read(log, geoip=database, user_column="http_x_forwarded_for"))
    assert set(read(log, geoip=database, ip_column="remote_addr")["lat"]) == {3.5}


@pytest.mark.parametrize("forwarded", ["-", None, "10.0.0.8"])
def test_a_request_that_came_directly_has_its_own_address(forwarded, database):
    assert_is_the_log(read(UNPLACED.assign(ip=FULL.ip, xff=forwarded), geoip=database))


@pytest.mark.parametrize("ip", ["13.0.0.1", [f"172.70.1.{row}" for row in range(len(LOG))]])
def test_a_log_with_only_a_proxys_addresses_is_refused(ip, database):
    log = UNPLACED.assign(ip=ip, user_agent=[f"Browser/{row}" for row in range(len(LOG))])
    with refused("a proxy's.*X-Forwarded-For"):
        read(log, geoip=database)
    assert_is_the_log(read(log.assign(x_forwarded_for=FULL.ip), geoip=database))


def test_a_port_makes_no_second_user():
    log = LOG[:2].drop(columns="user").assign(ip=["11.1.0.1:5000", "11.1.0.1:5001"])
    assert read(log)["user"].nunique() == 1


def test_ids_saved_as_floats_are_the_same_users(save):
    numbered = LOG.assign(user=range(1, len(LOG) + 1))
    floats = numbered.astype({"user": float})
    for text in (floats.to_csv(), floats.to_csv(sep=";", decimal=",", float_format="%.4f")):
        assert read(save(text))["user"].tolist() == read(numbered)["user"].tolist()
    assert read(LOG[:3].assign(user=["1.05", "1.0a", "1"]))["user"].nunique() == 3


def test_a_user_column_that_is_blank_throughout_is_none(save, small_blocks):
    blank = save(pd.concat([LOG] * 80).assign(user="").to_csv(), "blank.csv")
    assert not open_rows([blank, save(LOG.assign(user="NULL").to_csv())]).has_user
    assert open_rows([blank, save(LOG.to_csv())]).has_user


SECRETS = ["pat@example.org", "Pat Doe", "81.2.69.142", "48.85661", "7654321"]


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("column", ["time", "city", "count", "header"])
def test_no_message_quotes_one_persons_cell(secret, column, save, caplog):
    caplog.set_level(logging.INFO, "spatialfocus")
    log = FULL[["time", "user", "query", "city", "country"]].astype(str).assign(count="1")
    log.loc[log.user == "u0", column] = secret
    shown = []
    for rows in (log, log[log.user == "u0"]):
        path = save(rows.to_csv(index=False, header=column != "header"))
        with contextlib.suppress(InputError):
            shown.append(spatialfocus.inspect(path).to_csv())
        try:
            read(path)
        except InputError as error:
            shown.append(str(error))
    assert shown and secret not in "".join(shown) + caplog.text


def test_no_message_gives_a_tables_position():
    table = pd.DataFrame({"term": ["a", "b"], "lat": 48.8566, "lon": 2.3522, "count": 3})
    elsewhere = pd.DataFrame({"lat": [1], "lon": 2, "total": 9})
    for source, options in ((table.assign(total=2), {}), (table, {"totals": elsewhere})):
        with pytest.raises(InputError) as caught:
            read(source, **options)
        assert "48.8" not in str(caught.value)
