"""The manual is whole and current. Its examples run as doctests."""

import re
from pathlib import Path

import pytest
import typer

from docs import make_api
from fiedler.cli import app

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMANDS = typer.main.get_command(app).commands


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", text_of(page))


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


def test_the_reference_is_current():
    is_current = text_of(make_api.PAGE) == make_api.page()
    assert is_current, "docs/api.md is out of date: run `make docs`."


def test_every_public_name_has_a_docstring():
    assert [name for names in make_api.public_names().values() for name, one in names.items() if not one.__doc__] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in text_of(ROOT / "README.md")
    ] == []


def test_every_command_is_listed():
    assert [name for name in COMMANDS if f"| `{name}` |" not in text_of(ROOT / "docs" / "commands.md")] == []


def test_the_command_lines_in_the_pages_have_real_options():
    lines = [
        line
        for page in PAGES
        for line in re.findall(r"(?m)^(?:\$ |torchrun .*)?fiedler (\w+) ([^#\n]*)", text_of(page))
    ]
    assert len(lines) > 20
    for name, arguments in lines:
        known = {flag for option in COMMANDS[name].params for flag in (*option.opts, *option.secondary_opts)}
        assert {word for word in arguments.split() if word.startswith("-")} <= known, (name, arguments)


def test_the_files_that_the_pages_name_exist():
    files = [path.as_posix() for folder in ("src", "tests", "examples") for path in (ROOT / folder).rglob("*.py")]
    named = {name for page in PAGES for name in re.findall(r"`(?:python )?([\w/]+\.py)\b", prose(page))}
    assert len(named) > 20
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
