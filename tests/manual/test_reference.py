"""The manual's tables are held against the code."""

import ast
import re

import pytest

from countersign.errors import Problem
from countersign.settings import Settings
from tests.manual import tools_page
from tests.support.manual import PAGES, ROOT, examples

PACKAGE = ROOT / "layers/core/countersign"
SET_BY_LAMBDA = {"aws_lambda_function_name", "aws_sam_local"}
NOT_IN_THE_REPOSITORY = {".tools/", "files/"}


def raised_codes():
    raisers = {"Problem", "ModelError", "__init__", *(kind.__name__ for kind in Problem.__subclasses__())}
    for source in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_text())):
            name = isinstance(node, ast.Call) and getattr(node.func, "id", getattr(node.func, "attr", ""))
            if name in raisers and len(node.args) > 1 and isinstance(node.args[0], ast.Constant):
                yield node.args[0].value
    for source in PACKAGE.rglob("*.sql"):
        yield from re.findall(r"refuse\(\s*\d+,\s*'(\w+)'", source.read_text())


def test_every_error_code_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/reference/errors.md").read_text()))
    codes = set(raised_codes())
    assert "invalid_token" in codes
    assert codes - documented == set()


def test_every_setting_is_documented():
    page = "".join((ROOT / f"docs/reference/{name}.md").read_text() for name in ("configuration", "limits"))
    assert [
        name for name in Settings.model_fields.keys() - SET_BY_LAMBDA if f"`{name.upper()}`" not in page
    ] == []


def test_the_tools_page_is_current():
    assert tools_page.PAGE.read_text() == tools_page.text(), tools_page.__doc__


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return [re.sub(r"]\(.*?\)|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_contents_list_every_page():
    contents = ROOT / "docs/README.md"
    listed = {contents.parent / path for path in re.findall(r"\]\(([^)#]+)", contents.read_text())}
    assert set(PAGES) - listed == {ROOT / "README.md", contents}


def test_the_field_type_shown_is_the_one_that_is_tested():
    [example] = examples("python", on="add-a-field-type.md")
    assert example.text in (ROOT / "tests/support/rating_type.py").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_files_and_make_targets_that_a_page_names_exist(page):
    text = page.read_text()
    paths = re.findall(r"`([\w.]+/[\w./-]*(?:\.py|\.sql|\.txt|/))`", text)
    missing = {path for path in paths if not ((ROOT / path).exists() or (PACKAGE / path).exists())}
    assert missing <= NOT_IN_THE_REPOSITORY
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"`make ([a-z-]+)(?:`| [A-Z]+=)", text)) <= set(targets)
