"""Each catalog translates every message in the source, and nothing else."""

from string import Formatter

import pytest
from babel.messages.catalog import Catalog

from countersign import messages
from scripts.messages import in_source

TRANSLATED = [language for language in messages.LANGUAGES if language != "en"]


@pytest.fixture(scope="module")
def source():
    return set(in_source())


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def faults(catalog, source):
    entries = {(entry.id, entry.context): entry for entry in catalog if entry.id}
    yield from (f"stale: {key}" for key in entries.keys() - source)
    for key in source:
        entry = entries.get(key)
        if entry is None or entry.fuzzy or not any(entry.string):
            yield f"untranslated: {key}"
        elif not entry.pluralizable:
            if placeholders(entry.string) != placeholders(entry.id):
                yield f"placeholders differ: {key}"
        elif len(entry.string) != catalog.num_plurals or not all(entry.string):
            yield f"lacks a plural form: {key}"
        else:
            # A form for one or two can do without the number, but the form for the rest cannot.
            wanted, forms = placeholders(entry.id[1]), [placeholders(form) for form in entry.string]
            if any(form - {"count"} != wanted - {"count"} for form in forms) or not forms[-1] >= wanted:
                yield f"placeholders differ: {key}"


def test_each_language_has_a_catalog_and_each_catalog_a_language():
    assert {path.stem for path in messages.CATALOGS.glob("*.po")} == set(TRANSLATED)


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_catalog_is_complete(source, language):
    found = sorted(faults(messages.catalog(language), source))
    assert not found, "\n".join([f"Run `make messages`, and fill in messages/{language}.po.", *found])


@pytest.mark.parametrize(
    ("english", "german", "fault"),
    [
        ("Hello {name}", "", "untranslated"),
        ("Hello {name}", "Hallo {nome}", "placeholders differ"),
        (("{count} day", "{count} days"), ("ein Tag", ""), "lacks a plural form"),
        (("{count} day", "{count} days"), ("ein Tag", "Tage"), "placeholders differ"),
        (("A day in {city}", "Days in {city}"), ("Ein Tag", "Tage in {city}"), "placeholders differ"),
    ],
)
def test_each_kind_of_fault_is_found(english, german, fault):
    catalog, key = Catalog(locale="de"), (english, None)
    assert list(faults(catalog, {key})) == [f"untranslated: {key}"]
    catalog.add(english, german)
    assert list(faults(catalog, {key})) == [f"{fault}: {key}"]
    assert list(faults(catalog, set())) == [f"stale: {key}"]
