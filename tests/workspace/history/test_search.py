"""GET /changes: the history by words, person and agent, in the reader's language."""

import pytest

from countersign.workspace.history import search
from tests.support.automations import set_deal
from tests.support.cards import set_amount
from tests.support.clients import refusal
from tests.support.marks import HIDDEN_FIELDS, Scene


def changes(person, **query):
    return person.get("/changes", **query)["items"]


def labels(person, **query):
    return [change["label"] for change in changes(person, **query)]


@pytest.mark.parametrize(
    "words", ["FLEET update", "won", "negotiation stage", "31415", "amount 120,000 31415", "admin won"]
)
def test_every_word_is_sought_in_the_label_the_author_the_fields_and_both_values(crm, words):
    change = set_deal(crm.admin, Stage="Won", Amount=31415)
    assert changes(crm.admin, search=words, limit=1)[0]["change"] == change
    assert changes(crm.admin, search=f"{words} absent") == []


@pytest.mark.parametrize(
    ("title", "words"),
    [("Café Müller", "cafe MULLER"), ("مُؤسسة الأفق", "موسسه الافق"), ("Рога 50% (a.b)", "рога ٥٠% (A.B)")],
)
def test_words_match_however_they_are_spelled_and_hold_no_pattern(crm, title, words):
    change = crm.admin.tool("create_record", object="Deals", values={"Name": title})["change"]
    assert [found["change"] for found in changes(crm.admin, search=words)] == [change]
    assert changes(crm.admin, search=".* \\ [") == []


def test_the_filters_narrow_it_together(crm, model):
    model.will(set_amount(7, "Store rollout"))
    [by_agent] = crm.sales.approve(crm.sales.chat("seven"))["changes"]
    by_hand = set_deal(crm.admin, "Store rollout", Amount=8)

    def found(**query):
        return [change["change"] for change in changes(crm.admin, **query)]

    assert found(agent="units") == found(by="sales", source_type="ai") == [by_agent["change"]]
    assert found(object="Deals", record="Store rollout", by="me") == [by_hand]
    assert found(agent="units", by="admin") == found(agent="units", object="Contacts") == []
    assert refusal(found, search="a b c d e f g").status in (413, 422)


def test_a_search_reads_a_stretch_at_a_time_and_its_cursors_miss_nothing(crm, monkeypatch):
    whole = labels(crm.admin, search="deals", limit=50)
    monkeypatch.setattr(search, "STRETCH", 4)
    pages = [crm.admin.get("/changes", search="deals", limit=2)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(crm.admin.get("/changes", search="deals", limit=2, cursor=cursor))
    assert pages[0]["items"] == [] and len(whole) == 6
    assert [change["label"] for page in pages for change in page["items"]] == whole


def test_a_search_never_matches_on_a_hidden_field_record_or_object(crm, model, invocations):
    scene = Scene(crm, model, invocations)
    own = dict.fromkeys(("read", "create", "update", "delete"), "own")
    crm.admin.put("/roles/sales", levels=own, object_levels={scene.vault: {}}, field_levels=HIDDEN_FIELDS)
    for mark in ("zqrec", "zqobj", "zqfld", "zqauto"):
        assert changes(crm.admin, search=mark), mark
        assert changes(crm.sales, search=mark) == [], mark
        assert changes(crm.sales, search=mark, object="Deals", record="#4") == [], mark


def test_a_visible_change_is_not_found_by_its_hidden_parts(crm):
    both = set_deal(crm.admin, "Store rollout", Amount=31415, Stage="Won")
    crm.admin.tool(
        "update_field_options",
        object="Deals",
        field="Stage",
        remove=["Negotiation"],
        replace_with={"Negotiation": "Lost"},
    )
    crm.admin.send("PATCH", "/roles/sales", json={"field_levels": {"Deals": {"Amount": "none"}}})
    assert [change["change"] for change in changes(crm.sales, search="won")] == [both]
    for words in ("31415", "amount", "lost"):  # the last is a value of someone else's record
        assert changes(crm.admin, search=words)
        assert changes(crm.sales, search=words) == [], words


def test_c9_undo_is_offered_only_where_the_role_allows_it(crm):
    crm.admin.tool("create_field", object="Deals", name="Note", type="text")
    set_deal(crm.admin, "Store rollout", Amount=1)

    def offered(person):
        return [change["may_undo"] for change in changes(person, limit=2)]

    assert [offered(person) for person in (crm.admin, crm.sales, crm.viewer)] == [
        [True, True],
        [True, False],
        [False, False],
    ]


def test_c6_a_label_is_read_and_searched_in_the_readers_language_through_undo_and_redo(crm):
    undo = crm.admin.tool("undo_change", change=set_deal(crm.admin, Amount=1))["change"]
    crm.admin.post("/tools/undo_change?language=ar", change=undo)
    update = 'Update "Fleet tracking" in Deals'
    assert labels(crm.admin, limit=3) == [f"Redo: {update}", f"Undo: {update}", update]
    arabic = labels(crm.admin, language="ar", limit=3)
    assert not any("Update" in label or "do:" in label for label in arabic)
    assert labels(crm.admin, language="ar", search=arabic[2].split()[0]) == arabic


def test_c5_settings_are_in_words_and_the_tool_keeps_their_codes(crm):
    crm.admin.tool("change_field_type", object="Companies", field="City", type="long_text")
    [for_people] = changes(crm.admin, limit=1)
    [for_programs] = crm.admin.tool("get_change_history", limit=1)["changes"]
    assert [change["differences"][0]["after"] for change in (for_people, for_programs)] == [
        "long text",
        "long_text",
    ]


def test_a_views_sort_is_told_in_words(crm):
    view = {"object": "Deals", "view": "Mine"}
    crm.admin.tool("create_view", object="Deals", name="Mine", sort=[{"field": "Name"}])
    crm.admin.tool("update_view", **view, sort=[{"field": "Amount", "direction": "desc"}])
    [line] = changes(crm.admin)[0]["differences"]
    assert (line["before"], line["after"]) == ("Name asc", "Amount desc")
