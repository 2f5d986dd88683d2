"""Names as people type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from countersign.db import migrate, transaction
from countersign.text import fold, fold_name
from countersign.workspace.values.key_encoding import text_key
from tests.support.clients import refusal
from tests.support.tables import load

NAMES = [
    "Zebra",
    "Estée Lauder",
    "Ähre",
    "O’Reilly Automotive",
    "Apple",
    "Brown–Forman",
    "عبد الله السالم",
    "Łódź",
    "أبوظبي",
]
TYPED = {
    "estee": "Estée Lauder",
    "o'reilly": "O’Reilly Automotive",
    "brown-forman": "Brown–Forman",
    "عبدالله": "عبد الله السالم",
    "lodz": "Łódź",
    "ابو ظبي": "أبوظبي",
}


@pytest.fixture
def named(team):
    load(team.admin, "\n".join(["Name", *NAMES]))
    return team


def finds_every_name(person):
    for typed, name in TYPED.items():
        assert [hit["title"] for hit in person.tool("search_records", query=typed)["records"]] == [name]
        assert person.tool("get_record", object="T", record=typed)["values"] == {"Name": name}
        assert person.values("T", filters=[{"field": "Name", "op": "starts_with", "value": typed}]) == [
            {"Name": name}
        ]
    return [one["Name"] for one in person.values("T", sort=[{"field": "Name"}])][:2] == ["Ähre", "Apple"]


def test_i9_i10_accents_quotes_and_dashes_fold_in_search_naming_and_sorting(named):
    assert finds_every_name(named.admin)


def test_i9_they_do_not_fold_in_uniqueness_and_the_closer_spelling_wins(named):
    named.admin.tool("update_field", object="T", field="Name", unique=True)
    named.admin.tool("create_record", object="T", values={"Name": "Ahre"})
    assert (
        refusal(named.admin.tool, "create_record", object="T", values={"Name": "ähre"}).code
        == "duplicate_value"
    )
    assert named.admin.tool("get_record", object="T", record="Ähre")["record"] == "#3"
    for name in ("Résumé", "Resume"):
        named.admin.tool("create_field", object="T", name=name, type="text")
    assert list(named.admin.values("T", fields=["RÉSUMÉ"])[0]) == ["Résumé"]


def old_keys(team):
    rows = team.sql("SELECT field_id, number FROM workspace.record_key ORDER BY number")
    return [
        {**row, "key": text_key(fold(name)), "text": fold(name)}
        for row, name in zip(rows, NAMES, strict=True)
    ]


def test_the_migration_rebuilds_release_1s_keys(named):
    for key in old_keys(named):
        named.tamper(
            """UPDATE workspace.record_key SET key = %(key)s, text = %(text)s
            WHERE field_id = %(field_id)s AND number = %(number)s""",
            **key,
        )
    assert named.admin.tool("search_records", query="estee")["records"] == []
    script = migrate.migration_files()["0058_name_folding.sql"]
    named.tamper(script[script.rindex("UPDATE workspace.record_key") :])
    assert finds_every_name(named.admin)


def test_keys_that_release_1_writes_during_a_deploy_are_folded_as_they_arrive(named):
    keys = old_keys(named)
    with transaction(named.id) as tx:
        tx.defer("DELETE FROM workspace.record_key")
        for key in keys:
            tx.defer(
                """INSERT INTO workspace.record_key (field_id, number, key, text)
                VALUES (%(field_id)s, %(number)s, %(key)s, %(text)s)""",
                **key,
            )
    assert finds_every_name(named.admin)


PIECES = [*"aÉßİøÆœþŁı’‘“«–—−´ ≠йがाệ\u0301\u00a0ۀ", "عبد", "ال", "أبو", " ", "x" * 60]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=20))
def test_the_database_folds_as_python_does(stack, texts):
    with transaction(None) as tx:
        rows = tx.rows(
            """SELECT workspace.refolded(old) AS text, workspace.text_key(workspace.refolded(old)) AS key,
                workspace.refolded(workspace.refolded(old)) AS again
            FROM unnest(%(old)s::text[]) old""",
            old=list(map(fold, texts)),
        )
    assert rows == [{"text": new, "key": text_key(new), "again": new} for new in map(fold_name, texts)]
