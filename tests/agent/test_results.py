from countersign.agent.results import MAX_RESULT_CHARACTERS, bounded
from countersign.db import as_json
from tests.support.model import call


def test_a_result_that_fits_is_left_alone():
    result = {"records": ["x" * 5000], "next_cursor": "abc"}
    assert bounded(result) == result


def test_every_cut_is_reported_and_the_cursor_that_would_skip_records_is_dropped():
    cut = bounded({"fields": ["f" * 99] * 300, "records": ["r" * 3000] * 20, "next_cursor": "abc"})

    assert len(as_json(cut)) <= MAX_RESULT_CHARACTERS
    assert "next_cursor" not in cut
    for said in (f"{len(cut['fields'])} of 300 fields", f"{len(cut['records'])} of 20 records", "shortened"):
        assert said in cut["cut"]


def test_one_huge_record_is_shortened_rather_than_left_out():
    values = {f"Note {number}": "x" * 3000 for number in range(30)}

    cut = bounded({"records": [{"values": values}], "next_cursor": "c" * 99})

    assert cut["records"][0]["values"].keys() == values.keys()
    assert (cut["cut"], cut["next_cursor"]) == ("Long text was shortened.", "c" * 99)


def test_the_model_gets_a_bounded_result_and_a_direct_call_the_whole(team, model):
    fields = [{"name": "Name", "type": "text"}, {"name": "Body", "type": "long_text"}]
    team.admin.tool("create_object", name="Notes", fields=fields)
    for _ in range(3):
        team.admin.tool("create_record", object="Notes", values={"Body": "x" * 9000})
    model.will(call("query_data", object="Notes"))

    team.admin.chat("read the notes")

    assert model.results[0]["cut"] == "Long text was shortened."
    assert [len(note["Body"]) for note in team.admin.values("Notes")] == [9000] * 3


def test_q5_a_write_gives_the_model_its_warnings_and_the_values_as_stored(crm, model):
    values = {"Phone": "055 987 6543", "Job title": None}
    model.will(
        [
            call("update_field", object="Contacts", field="Phone", required=True),
            call("update_record", object="Contacts", record="Layla Hassan", values=values),
        ]
    )

    crm.admin.approve(crm.admin.chat("make phone required, and update Layla"))

    required, updated = model.results
    assert "Records with no Phone: 1" in required["warnings"][0]
    assert (updated["stored"], updated["cleared"]) == ({"Phone": "+966559876543"}, ["Job title"])


def test_the_model_gets_no_nulls_and_a_direct_call_keeps_them(crm, model):
    nobody = [{"field": "Name", "op": "eq", "value": "Nobody"}]
    model.will([call("query_data", object="Contacts"), call("query_data", object="Contacts", filters=nobody)])

    crm.admin.chat("list the contacts")

    assert "null" not in as_json(model.results) and model.results[1]["records"] == []
    assert crm.admin.values("Contacts")[1]["Phone"] is None
