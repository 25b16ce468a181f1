"""The manual's examples run, and what it names exists."""

import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest

from spatialfocus_cli.geoloc import command as geoloc
from spatialfocus_cli.geoloc_classic import command as classic
from spatialfocus_cli.geoplot import command as geoplot
from spatialfocus_cli.spatialfocus import command as main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def test_the_tutorial_runs(tmp_path):
    shell = subprocess.run(
        ["bash", "-e", "-c", "".join(blocks("docs/tutorial.md", "sh"))],
        capture_output=True,
        text=True,
    )
    assert shell.returncode == 0, shell.stderr
    assert "Boston, MA, US" in shell.stdout
    assert all(
        (tmp_path / name).stat().st_size
        for name in ("report.html", "storm.png", "choropleth.png", "located.csv")
    )
    names = {}
    exec("".join(blocks("docs/tutorial.md", "python")), names)
    assert names["fits"]["place"].tolist() == ["Boston, MA, US", "Chicago, IL, US"]
    assert len(names["located"]) == 2


def test_the_api_page_runs():
    names = {}
    exec("".join(blocks("docs/python.md", "python")), names)
    assert "cubs" in names["local"]["term"].tolist()


@pytest.mark.parametrize(
    ("example", "shown"),
    [
        ("fit_a_dataframe.py", "Chicago, IL, US"),
        ("several_centers.py", "Portland, ME, US"),
        ("follow_an_event.py", "hurricane zelda"),
        ("what_places_search_for.py", "mariners"),
    ],
)
def test_examples_show_their_planted_truth(example, shown, capsys):
    runpy.run_path(ROOT / "examples" / example, run_name="__main__")
    assert shown in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_wheel_would_hold_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [
        ".".join(file.parent.relative_to(ROOT).parts)
        for top in ("spatialfocus", "geoloc")
        for file in (ROOT / top).rglob("__init__.py")
    ]
    assert sorted(listed) == sorted([*found, "spatialfocus_cli"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_flag_that_the_manual_names_exists(page):
    commands = [*main.commands.values(), *geoloc.commands.values(), classic, geoplot]
    known = {flag for c in commands for p in c.get_params(click.Context(c)) for flag in p.opts}
    text = re.sub(
        r"python -m [^`\n]*|--only|pip install.*|dask \w+ .*", "", page.read_text("utf-8")
    )
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+[a-z]", text)) <= known
