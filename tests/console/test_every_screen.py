"""Checks of every page, dialog and refusal, which a walk finds by itself."""

import os

import pytest
from playwright.sync_api import expect

from tests.support.browser import page_of
from tests.support.model import call
from tests.support.walk import AXE, DEALS, Walk, furnish

pytestmark = pytest.mark.timeout(900)

TABLE = {"name": "جديدة.csv", "mimeType": "text/csv", "buffer": "الاسم,المبلغ\nتركيب,كثير\n".encode()}


@pytest.fixture
def axe():
    if not AXE.exists():
        missing = "these checks need axe-core, which `make test-slow` installs with npm"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(missing)


@pytest.mark.parametrize("language", ["en", "ar"])
def test_c5_c6_every_screen_passes_axe_and_has_no_codes_or_other_language(
    axe, model, new_console, team, language
):
    admin = furnish(team, model).admin
    console = new_console(locale=language).open(admin, page_of(admin, DEALS))
    model.will(call("update_record", object=DEALS, record="#1", values={"المبلغ": 700}))
    console.say("ارفع المبلغ")
    expect(console.card).to_be_visible()

    walk = Walk(console, admin, arabic=language == "ar", axe=True)
    walk.everywhere()
    console.open(path="#/import")
    console.main.locator("input[type=file]").set_input_files(TABLE)
    expect(console.dialog).to_be_visible()
    walk.here("the import of a file")
    found = walk.report()

    assert not found.axe + found.words, "\n".join(found.axe + found.words)
    assert len(found.pages) >= 20 and len(found.dialogs) >= 40 and len(found.refusals) >= 20, found


def test_the_sign_in_screen_passes_axe(axe, new_console, team):
    for language in ("en", "ar"):
        console = new_console(locale=language).open()
        expect(console.page.get_by_role("heading", level=1)).to_be_visible()
        walk = Walk(console, team.admin, axe=True)
        walk.here("sign-in")
        assert walk.report().axe == []


def test_the_walk_notices_a_nameless_button_a_code_and_english(axe, new_console, team):
    console = new_console(locale="ar").open(team.admin, "#/keys")
    expect(console.main.locator("h1")).to_be_visible()
    console.main.evaluate("""main => main.append(
        document.createElement("button"), "long_text", Object.assign(document.createElement("p"), {title: "Save"}))""")
    walk = Walk(console, team.admin, arabic=True, axe=True)
    walk.here("keys")
    found = walk.report()
    assert [finding.split()[0] for finding in found.axe] == ["button-name"]
    assert {"long_text", "Save"} <= {finding.split()[0] for finding in found.words}


@pytest.mark.parametrize("role", ["sales", "viewer"])
def test_c9_nothing_that_a_role_is_offered_is_forbidden_to_it(model, console, team, role):
    person = getattr(furnish(team, model), role)
    console.open(person, page_of(person, DEALS))
    expect(console.main.locator("h1")).to_be_visible()
    walk = Walk(console, person)
    walk.everywhere()
    found = walk.report()
    assert found.forbidden == [] and len(found.pages) >= 12 and found.dialogs
