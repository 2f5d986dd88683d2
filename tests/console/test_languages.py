import shutil

import pytest
from playwright.sync_api import expect

from countersign import messages
from countersign.api.routes import console as routes
from tests.support.browser import page_of, press
from tests.support.model import call

FRENCH = """
msgid ""
msgstr ""
"Language: fr\\n"
"Plural-Forms: nplurals=2; plural=(n > 1);\\n"
"Content-Type: text/plain; charset=utf-8\\n"

msgctxt "console"
msgid "Choose a demo user"
msgstr "Choisissez un utilisateur"
"""


@pytest.fixture
def french(monkeypatch, tmp_path):
    shutil.copy(messages.CATALOGS / "ar.po", tmp_path)
    (tmp_path / "fr.po").write_text(FRENCH, "utf-8")
    monkeypatch.setattr(messages, "CATALOGS", tmp_path)
    monkeypatch.setattr(routes, "LANGUAGES", ("en", "ar", "fr"))
    yield
    messages.catalog.cache_clear()
    routes._messages.cache_clear()


def said(console, expression):
    """What a call of one of the page's own message functions gives. The console needs `bypass_csp`."""
    return console.page.evaluate(f"""async () => {{
        const {{ t, tn }} = await import("/console/any/lib/i18n.js");
        return {expression};
    }}""")


def test_a_third_language_is_offered_and_falls_back_to_english(french, new_console):
    page = new_console(locale="fr-CA").open().page
    expect(page.get_by_role("heading", name="Choisissez un utilisateur")).to_be_visible()
    expect(page.get_by_text("Only reads")).to_be_visible()
    expect(page.get_by_role("option")).to_have_text(["English", "العربية", "français"])

    for name, heading, code, direction in [
        ("العربية", "اختر مستخدمًا تجريبيًا", "ar", "rtl"),
        ("English", "Choose a demo user", "en", "ltr"),
        ("français", "Choisissez un utilisateur", "fr", "ltr"),
    ]:
        page.get_by_role("combobox").select_option(label=name)
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        expect(page.locator("html")).to_have_attribute("lang", code)
        expect(page.locator("html")).to_have_attribute("dir", direction)


def test_a_language_that_is_no_longer_offered_gives_way_to_english(new_console):
    console = new_console(locale="de")
    console.page.add_init_script("localStorage.language = 'fr'")
    expect(console.open().page.get_by_role("heading", name="Choose a demo user")).to_be_visible()


def test_counts_take_their_plural_form_and_names_are_isolated_only_right_to_left(new_console):
    english, arabic = (new_console(locale=locale, bypass_csp=True).open() for locale in ("en", "ar"))
    affected = (
        "[1, 2, 3, 11, 100, 1203].map((n) => tn('{count} record affected', '{count} records affected', n))"
    )
    assert said(english, affected)[:2] == ["1 record affected", "2 records affected"]
    assert said(arabic, affected) == [
        "سجل واحد متأثر",
        "سجلان متأثران",
        "3 سجلات متأثرة",
        "11 سجلًا متأثرًا",
        "100 سجل متأثر",
        "1,203 سجلات متأثرة",
    ]
    delete = "t('Delete {name}', { name: '{name} $& Inc.' })"
    assert said(english, delete) == "Delete {name} $& Inc."
    assert said(arabic, delete) == "حذف \u2068{name} $& Inc.\u2069"


@pytest.mark.parametrize("language", ["en", "ar"])
def test_every_request_names_the_language(new_console, crm, language):
    console, urls = new_console(locale=language), []
    console.page.on("request", lambda request: request.resource_type == "fetch" and urls.append(request.url))
    expect(console.open(crm.admin, page_of(crm.admin, "Deals")).row("Fleet tracking")).to_be_visible()
    assert {url.rpartition("language=")[2] for url in urls} == {language}


def test_a_refusal_is_in_the_consoles_language_and_without_its_advice(new_console, team):
    console = new_console(locale="ar").open(team.admin, "#/people")

    def with_advice(route):
        refusal = route.fetch(post_data={"name": "x", "role": "No such role"})
        error = refusal.json()["error"] | {"advice": "Pass `role`."}
        route.fulfill(response=refusal, json={"error": error})

    console.page.route("**/members/*", with_advice)
    press(console.main, "عضو جديد")
    for box in console.dialog.get_by_role("textbox").all()[:2]:
        box.fill("newcomer")
    console.dialog.get_by_role("combobox", name="الدور").select_option("viewer")
    press(console.dialog, "حفظ")
    expect(console.dialog.get_by_role("alert")).to_contain_text("دور")
    expect(console.dialog).not_to_contain_text("Pass")
    console.was_refused(422)


def test_an_arabic_sentence_that_starts_with_a_latin_name_runs_right_to_left(new_console, team):
    console = new_console(locale="ar").open(team.admin, "#/people")
    press(console.main, "دور جديد")
    console.dialog.get_by_role("textbox").fill("sales")
    press(console.dialog, "حفظ")
    sentence = console.dialog.get_by_role("alert").locator("bdi")
    expect(sentence).to_have_text("\u2068sales\u2069 موجود من قبل.")
    expect(sentence).to_have_css("direction", "rtl")


def test_an_arabic_card_formats_the_money_in_a_bulk_change(model, new_console, crm):
    console = new_console(locale="ar").open(crm.admin)
    model.will(
        call("bulk_update_records", object="Deals", records=["Clinic renewal"], values={"Amount": 50000})
    )
    console.say("ارفع المبلغ")
    expect(console.card.locator("ins").last).to_have_text("50,000.00 SAR")


def test_an_arabic_card_groups_fields_under_their_object(new_console, team):
    console = new_console(locale="ar").open(team.admin)
    press(console.chat, "ابنِ لي نظام عقارات")
    expect(console.card.locator(".part th").first).to_have_text("الاسم")
