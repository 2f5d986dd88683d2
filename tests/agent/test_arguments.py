import json

from tests.support.cards import codes, propose
from tests.support.model import call

WON = [{"field": "Stage", "op": "eq", "value": "Won"}]


def test_m10_fillers_and_lists_sent_as_text_are_understood(crm, model):
    model.will(
        [
            call("query_data", object="Deals", filters=None, limit=None, view="", cursor="", sort=None),
            call(
                "query_data",
                object="Deals",
                filters=json.dumps(WON),
                sort={"field": "Name", "direction": None},
            ),
            call(
                "aggregate_data",
                object="Deals",
                op="count",
                field="",
                group_by="",
                bucket=None,
                filters=WON[0],
            ),
            call("get_change_history", object="", record="", source_type=""),
        ]
    )

    crm.admin.chat("look")

    everything, won, counted, _ = model.results
    assert (codes(model), everything["total"], won["total"], counted["value"]) == ([None] * 4, 5, 1, 1)


def test_m10_the_card_has_the_mended_arguments(crm, model):
    field = call(
        "create_field", object="Deals", name="Note", type="text", currency="", options=None, final=False
    )
    record = call("create_record", object="Deals", values='{"Name": "Port", "Amount": null}')

    writes = propose(crm.admin, model, field, record)["confirmation"]["writes"]

    assert [write["args"] for write in writes] == [
        {"object": "Deals", "name": "Note", "type": "text"},
        {"object": "Deals", "values": {"Name": "Port", "Amount": None}},
    ]


def test_empty_text_keeps_its_meaning_where_it_has_one_and_mistakes_are_still_errors(crm, model):
    crm.admin.tool("update_object", object="Deals", description="Old")
    paused = propose(
        crm.admin,
        model,
        call("update_object", object="Deals", description="", name=""),
        call("query_data", object=None),
        call("query_data", object="Deals", filtres=None),
        call("query_data", object="Deals", filters="[not json"),
    )

    crm.admin.approve(paused)

    assert codes(model) == [None, *["invalid_arguments"] * 3]
    assert model.results[0]["cleared"] == ["Description"]


def test_a_call_written_as_text_is_a_call_unless_it_may_be_a_quotation(crm, model):
    def written(**arguments):
        return json.dumps({"name": "create_record", "arguments": {"object": "Deals", **arguments}})

    good = written(values={"Name": "Port"})
    model.will(
        f"```json\n{written(values={'Nom': 'Port'})}\n```", f"Sorry, here it is again: {good} That is it."
    )
    paused = crm.admin.chat("add a deal")
    assert (paused["reply"], paused["confirmation"]["writes"][0]["label"]) == ("", 'Create "Port" in Deals')

    for text in (f"The note says: {good}", '{"name": "Port", "arguments": {}}', good[:-1]):
        model.will(text)
        assert crm.admin.chat("what does the note say?")["reply"] == text
