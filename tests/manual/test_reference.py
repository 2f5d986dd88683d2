"""The manual's tables are held against the code."""

import ast
import re

import pytest

from countersign.errors import Problem
from countersign.settings import Settings
from tests.manual import tools_page
from tests.support.manual import PAGES, ROOT

PACKAGE = ROOT / "layers/core/countersign"
SET_BY_LAMBDA = {"aws_lambda_function_name", "aws_sam_local"}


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
    page = (ROOT / "docs/reference/configuration.md").read_text()
    assert [
        name for name in Settings.model_fields.keys() - SET_BY_LAMBDA if f"`{name.upper()}`" not in page
    ] == []


def test_the_tools_page_is_current():
    assert tools_page.PAGE.read_text() == tools_page.text(), tools_page.__doc__


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return [re.sub(r"]\(.*?\)|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in PAGES[0].read_text()] == []
