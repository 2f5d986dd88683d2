"""`update_record` with `expected` never overwrites what its caller has not seen."""

from concurrent.futures import ThreadPoolExecutor

from countersign.agent import registry
from tests.support.clients import refusal


def update(person, values, expected, record="#1"):
    return person.tool("update_record", object="Deals", record=record, values=values, expected=expected)


def test_p7_the_second_edit_of_a_field_is_refused_with_its_current_value(crm):
    update(crm.admin, {"Amount": 5}, {"Amount": "120000.00"})
    both = {"Amount": 6, "Stage": "Won"}
    refused = refusal(update, crm.admin, both, {"Amount": "120000.00", "Stage": "Negotiation"})
    assert (refused.status, refused.code) == (409, "edit_conflict")
    assert refused.details["current"] == {"Amount": "5.00"}
    assert crm.admin.values("Deals")[0].items() >= {"Amount": "5.00", "Stage": "Negotiation"}.items()

    assert update(crm.admin, {"Stage": "Won"}, {"Stage": "Negotiation"})["change"]
    assert update(crm.admin, {"Amount": 6}, refused.details["current"])["change"]


def test_p7_values_are_compared_as_stored_and_not_as_spelled(crm):
    crm.admin.tool("create_field", object="Deals", name="Call", type="datetime")
    crm.admin.tool("create_field", object="Deals", name="Tags", type="multi_select", options=["A, B", "C"])
    update(crm.admin, {"Call": "2027-01-02 03:04:05.5", "Tags": ["A, B", "C"]}, {"Call": "", "Tags": []})
    spelled = {
        "amount": "120k",
        "Stage": "negotiation",
        "Call": "2027-01-02T00:04:05.5Z",
        "Tags": ["C", "A, B"],
    }
    assert update(crm.admin, {"Name": "Fleet"}, spelled)["change"]

    for name, seen in {"Name": "fleet", "Stage": "Since removed", "Amount": None, "Tags": ["C"]}.items():
        assert list(refusal(update, crm.admin, {"Name": "X"}, {name: seen}).details["current"]) == [name]
    assert refusal(update, crm.admin, {"Name": "X"}, {"Nothing": 1}).code == "not_found"


def test_p7_links_are_compared_by_record_and_only_those_that_the_caller_sees(crm):
    ends = {"source_object": "Deals", "target_object": "Companies"}
    crm.admin.tool("create_relation", **ends, cardinality="many_to_one", name="Company")
    crm.admin.tool("create_record", object="Companies", values={"Name": "Dune Freight"})
    update(crm.admin, {"Company": "#1"}, {"Company": None})
    assert update(crm.admin, {"Company": "#2"}, {"Company": "Dune Freight"})["change"]
    for seen in ("#1", None, "Since deleted", ["#1", "#2"]):
        details = refusal(update, crm.admin, {"Company": "#3"}, {"Company": seen}).details
        assert details["current"] == {"Company": ["#2"]}
        assert details["links"] == {"Company": [{"record": "#2", "title": "Oasis Clinics"}]}

    update(crm.admin, {"Company": "#2"}, {}, "#4")
    for guess in ("#1", "#2"):
        hidden = refusal(update, crm.sales, {"Amount": 1}, {"Company": guess}, "#4")
        assert hidden.details["current"] == {"Company": []}
    assert refusal(update, crm.sales, {"Amount": 1}, {"Amount": 0}).status == 404


def test_p7_of_edits_that_race_from_one_value_exactly_one_is_saved(crm):
    def save(amount):
        body = {
            "object": "Deals",
            "record": "#1",
            "values": {"Amount": amount},
            "expected": {"Amount": 120000},
        }
        return crm.admin.request("POST", "/tools/update_record", json=body).status_code

    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(save, range(4)))
    assert sorted(statuses) == [200, 409, 409, 409]
    assert crm.admin.values("Deals")[0]["Amount"] == f"{statuses.index(200)}.00"


def test_p7_expected_is_published_but_not_shown_to_a_model():
    tool = registry.find("update_record")
    assert "expected" in tool.schema["properties"]
    assert list(tool.spec.schema["properties"]) == ["object", "record", "values"]
