"""An option is declared once, and is the same in the signature, the help and the command."""

import inspect
import logging

import click
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import spatialfocus
from spatialfocus.runtime.errors import flag_of
from spatialfocus.runtime.options import with_options
from spatialfocus_cli.spatialfocus import command

LOG = pd.DataFrame({"lat": [1.0], "lon": [2.0], "query": ["a"]})


@pytest.mark.parametrize(
    "name",
    ["fit", "rates", "homes", "patterns", "evaluate", "track", "trends", "distinctive", "spheres"],
)
def test_each_flag_is_a_keyword_that_the_docstring_explains(name):
    function, subcommand = getattr(spatialfocus, name), command.commands[name]
    flags = {flag for one in subcommand.get_params(click.Context(subcommand)) for flag in one.opts}
    keywords = set(inspect.signature(function).parameters) - {"source", "keep"}
    own = {"--output", "--threads", "--quiet", "--help", "--terms-file", "--extent"}
    assert {flag for flag in flags - own if flag[:2] == "--"} == set(map(flag_of, keywords))
    assert all(f"\n{keyword}\n    " in function.__doc__ for keyword in keywords)


@pytest.mark.parametrize(
    ("wrong", "right"), [("mincount", "min_count"), ("term", "terms"), ("time_zone", "timezone")]
)
def test_a_misspelt_keyword_names_the_nearest(wrong, right):
    with pytest.raises(TypeError, match=f"did you mean '{right}'"):
        spatialfocus.fit(LOG, **{wrong: 1})


@pytest.mark.parametrize("options", [{"max_q": 2}, {"unit": "letter"}, {"min_count": "many"}])
def test_a_bad_value_is_named_as_its_caller_wrote_it(options, spatialfocus_command):
    ((keyword, value),) = options.items()
    with pytest.raises(spatialfocus.InputError, match=f"^`{keyword}` must be"):
        spatialfocus.fit(LOG, **options)
    LOG.to_csv("log.csv", index=False)
    assert flag_of(keyword) in spatialfocus_command("fit", "log.csv", flag_of(keyword), value).err


def test_notes_name_keywords_and_leave_quoted_text_alone(caplog):
    with caplog.at_level(logging.INFO, "spatialfocus"):
        spatialfocus.fit(LOG)
    assert "`user_column`" in caplog.text and "--" not in caplog.text
    assert str(spatialfocus.InputError("no '--force' here")) == "no '--force' here"


def test_a_public_function_runs_without_blas_threads_and_gives_them_back():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with_options(lambda: None)()
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert with_options(blas_threads)() == {1}
        assert blas_threads() == before
