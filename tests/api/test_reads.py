"""Reads that share a request are answered as they would be alone."""

from tests.support.clients import refusal

DEALS = {"object": "Deals"}


def test_each_read_gets_its_own_answer_or_refusal(crm):
    reads = [
        {"path": "/objects"},
        {"tool": "query_data", "args": {"object": "Salaries"}},
        {"tool": "query_data", "args": DEALS},
        {"tool": "delete_record", "args": {**DEALS, "record": "#4"}},
        {"tool": "no_such_tool"},
    ]
    objects, hidden, deals, write, unknown = crm.sales.post("/reads", reads=reads)["answers"]
    alone = refusal(crm.sales.tool, "query_data", object="Salaries")
    assert objects["result"] == crm.sales.get("/objects")
    assert (hidden["status"], hidden["error"]["message"]) == (alone.status, alone.message)
    assert deals["result"] == crm.sales.tool("query_data", **DEALS)
    assert (write["status"], unknown["status"], deals["result"]["total"]) == (422, 404, 2)


def test_other_routes_and_too_many_reads_are_refused(crm):
    for reads in ([{"path": "/members"}], [{"path": "/me"}] * 21):
        assert refusal(crm.admin.post, "/reads", reads=reads).status == 422


def test_the_first_screen_is_of_the_first_object_unless_it_names_one_that_the_caller_may_see(crm):
    def opened(person, **named):
        answers = person.get("/first-screen", **named)["answers"]
        assert {answer["status"] for answer in answers} == {200}
        return answers[-1]["read"]["args"]["object"]

    slugs = {one["name"]: one["slug"] for one in crm.admin.get("/objects")["items"]}
    first = crm.sales.get("/objects")["items"][0]["slug"]
    assert opened(crm.admin, object=slugs["Salaries"]) == slugs["Salaries"]
    assert opened(crm.sales, object=slugs["Salaries"]) == opened(crm.sales) == first


def test_a_records_changes_come_with_other_reads_and_only_to_who_may_read_it(crm):
    named = {"object": "Deals", "record": "#1"}
    reads = [{"path": "/changes", "query": named}]
    [shown], [hidden] = (person.post("/reads", reads=reads)["answers"] for person in (crm.admin, crm.sales))
    assert shown["result"]["items"] and shown["result"] == crm.admin.get("/changes", **named)
    assert (hidden["status"], hidden["result"]) == (404, None)
