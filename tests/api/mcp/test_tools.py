"""What an outside agent can do over MCP, and what it is told."""

import json
from uuid import uuid4

import pytest

from countersign.agent import registry
from tests.support import mail, rules
from tests.support.cards import amounts, delete_deal, new_deal, set_amount
from tests.support.mcp_client import OPENS_LINKS, Agent, EarlierAgent, decide, error_in, with_key
from tests.support.receivers import settled

ABOUT_PROPOSALS = {"propose_changes", "get_proposal", "withdraw_proposal"}
SEVEN = set_amount(7).arguments


def calls(*given):
    return [{"tool": call.name, "args": call.arguments} for call in given]


def hints(tool):
    return {name.removesuffix("Hint") for name, on in tool["annotations"].items() if on}


def test_every_tool_is_listed_under_its_own_name_and_schema_with_its_hints(crm):
    tools = Agent(crm.admin).tools()
    assert tools.keys() == registry.all_tools().keys() | ABOUT_PROPOSALS
    assert all(tools[name]["inputSchema"] == tool.schema for name, tool in registry.all_tools().items())
    expected = {
        "query_data": {"readOnly", "idempotent"},
        "create_record": set(),
        "import_records": {"destructive"},
        "update_record": {"destructive"},
        "delete_record": {"destructive"},
        "get_proposal": {"readOnly", "idempotent"},
    }
    assert {name: hints(tools[name]) for name in expected} == expected


def test_the_list_follows_the_role_and_the_key_and_what_is_left_out_is_refused(crm):
    sales, reader = Agent(crm.sales), Agent(with_key(crm.admin, "read"))
    assert "update_record" in sales.tools() and "create_field" not in sales.tools()
    assert "create_field" not in json.dumps(sales.tools()["propose_changes"])
    assert all("readOnly" in hints(tool) for tool in reader.tools().values())
    assert reader.call("query_data", object="Deals")["total"]

    assert sales.refusal("create_field", object="Deals", name="X", type="text")["code"] == "forbidden"
    assert reader.refusal("update_record", **SEVEN)["code"] == "key_not_allowed"
    assert sales.refusal("query_data", object="Salaries")["code"] == "not_found"
    assert crm.count("agents.agent_task") == 0


@pytest.mark.parametrize("client", [Agent, EarlierAgent])
def test_a_write_waits_for_a_person_even_with_a_key_that_may_write(crm, client):
    agent, before = client(with_key(crm.admin, "write")), amounts(crm)
    assert agent.call("query_data", object="Deals") == crm.admin.tool("query_data", object="Deals")

    report = agent.call("update_record", **SEVEN)
    [write] = report["writes"]
    assert (report["status"], write["preview"]["changes"][0]["after"]) == ("waiting", "7.00")
    assert (agent.call("get_proposal", task_id=report["task_id"]), amounts(crm)) == (report, before)

    decide(crm.admin, report)
    done = agent.call("get_proposal", task_id=report["task_id"], wait_seconds=20)
    assert (done["status"], amounts(crm)["Clinic renewal"]) == ("applied", 7)
    assert done["writes"][0]["result"]["change"] == done["changes"][0]["change"]

    decide(crm.admin, agent.call("undo_change", change=done["changes"][0]["change"]))
    assert amounts(crm) == before


@pytest.mark.parametrize("client", [Agent, EarlierAgent])
def test_the_card_names_the_client_in_plain_text(crm, client):
    client(crm.admin).call("update_record", **SEVEN)
    [card] = crm.admin.get("/approvals")["items"]
    assert (card["proposer"]["via"], card["proposer"]["name"]) == ("mcp", "desk-agent")


def test_several_calls_share_a_card_and_the_report_tells_which_ran_and_how(crm):
    agent = Agent(crm.admin)
    report = agent.call("propose_changes", calls=calls(set_amount(7), new_deal()), reason="Tidy up")
    first = report["writes"][0]["call_id"]
    decide(crm.admin, report, call_ids=[first], edits={first: set_amount(8).arguments})
    edited, left_out = agent.call("get_proposal", task_id=report["task_id"])["writes"]
    assert (edited["edited"], edited["preview"]["changes"][0]["after"]) == (True, "8.00")
    assert edited["result"]["change"] and left_out["result"] is None

    refused = agent.refusal("propose_changes", calls=calls(new_deal(), set_amount("many")))
    assert (refused["details"]["call_id"], crm.admin.get("/approvals")["items"]) == ("call_2", [])


def test_each_way_in_which_a_card_ends_without_effect_is_reported(crm):
    agent = Agent(with_key(crm.admin))
    declined, stale, withdrawn, expired = reports = [agent.call("update_record", **SEVEN) for _ in range(4)]
    decide(crm.admin, declined, approved=False, reason="Too low")
    assert agent.refusal("withdraw_proposal", task_id=declined["task_id"])["code"] == "already_decided"
    agent.call("withdraw_proposal", task_id=withdrawn["task_id"])
    crm.tamper(
        "UPDATE approvals.approval_request SET expires_at = now() WHERE agent_task_id = %(task)s",
        task=expired["task_id"],
    )
    crm.admin.tool("update_record", **set_amount(9).arguments)
    decide(crm.admin, stale)

    ends = [agent.call("get_proposal", task_id=report["task_id"]) for report in reports]
    assert [end["status"] for end in ends] == ["declined", "stale", "canceled", "expired"]
    assert (ends[0]["comment"], [end["changes"] for end in ends]) == ("Too low", [[]] * 4)
    assert Agent(crm.sales).refusal("get_proposal", task_id=stale["task_id"])["code"] == "task_not_found"


def test_a_write_that_a_rule_holds_waits_until_it_is_signed(crm):
    rules.rule(rules.with_discounts(crm))
    agent = Agent(with_key(crm.sales))
    report = agent.call("update_record", object="Deals", record="Pilot", values={"Discount": 45})
    decide(crm.sales, report)
    held = agent.call("get_proposal", task_id=report["task_id"])
    assert (held["status"], len(held["waiting_for"]), rules.discount(crm)) == ("waiting", 1, 5)
    decide(crm.boss, report)
    assert agent.call("get_proposal", task_id=report["task_id"], wait_seconds=20)["status"] == "applied"


def test_a_tool_with_an_outside_effect_says_so_and_its_delivery_is_reported(crm, deployed):
    deployed("examples.email_tools")
    address, agent = f"{crm.name}@acme.example", Agent(with_key(crm.admin))
    crm.admin.tool("create_record", object="Contacts", values={"Name": "Huda", "Email": address})
    tools = agent.tools()
    assert hints(tools["send_email"]) == hints(tools["propose_changes"]) == {"destructive", "openWorld"}

    report = agent.call("send_email", object="Contacts", record="Huda", subject="Quote", body="Hello")
    assert (report["writes"][0]["preview"]["effect"]["content"]["to"], mail.mails(crm.stack, address)) == (
        address,
        [],
    )
    settled(crm.admin, decide(crm.admin, report)["changes"][0]["change"])
    [receipt] = agent.call("get_proposal", task_id=report["task_id"])["changes"]
    assert (receipt["delivery"]["status"], len(mail.mails(crm.stack, address))) == ("delivered", 1)


def test_a_proposal_that_no_worker_has_reached_is_reported_as_running(crm, invocations):
    agent = Agent(crm.admin, OPENS_LINKS)
    report = agent.call("update_record", **SEVEN)
    assert (report["status"], report["url"]) == ("running", None)
    invocations.run()
    assert agent.call("get_proposal", task_id=report["task_id"])["status"] == "waiting"


@pytest.mark.parametrize("action", ["accept", "decline", "cancel"])
def test_no_answer_to_the_elicitation_decides_the_card_or_raises_another(crm, configure, action):
    agent, before = Agent(crm.admin, OPENS_LINKS), amounts(crm)
    asked = agent.result("tools/call", name="update_record", arguments=SEVEN)
    [(key, request)] = asked["inputRequests"].items()
    assert (asked["resultType"], request["params"]["mode"]) == ("input_required", "url")
    assert "Clinic renewal" in request["params"]["message"]

    configure(REST_WAIT_SECONDS=0.2)
    retry = {"requestState": asked["requestState"], "inputResponses": {key: {"action": action}}}
    report = agent.result("tools/call", name="update_record", arguments=SEVEN, **retry)["structuredContent"]
    assert (report["status"], report["url"], amounts(crm)) == ("waiting", request["params"]["url"], before)

    other = agent.result("tools/call", name="update_record", arguments=set_amount(8).arguments, **retry)
    stranger = Agent(crm.sales).result("tools/call", name="update_record", arguments=SEVEN, **retry)
    assert (error_in(other)["code"], error_in(stranger)["code"]) == ("invalid_request", "task_not_found")
    assert crm.count("approvals.approval_request WHERE status = 'pending'") == 1


def test_an_earlier_client_gets_the_link_ahead_of_the_result_and_its_answer_decides_nothing(crm):
    agent = EarlierAgent(crm.admin, OPENS_LINKS)
    stream = agent.send("tools/call", name="update_record", arguments=SEVEN)
    request, response = (json.loads(event.removeprefix("data: ")) for event in stream.text.split("\n\n")[:-1])
    report = response["result"]["structuredContent"]
    assert (request["method"], request["params"]["url"]) == ("elicitation/create", report["url"])

    accepted = {"jsonrpc": "2.0", "id": request["id"], "result": {"action": "accept"}}
    assert agent.post(accepted, agent.session).status_code == 202
    assert agent.call("get_proposal", task_id=report["task_id"])["status"] == "waiting"


def test_a_client_that_has_only_forms_is_not_elicited(crm):
    assert Agent(crm.admin, {"elicitation": {}}).call("update_record", **SEVEN)["status"] == "waiting"


def test_a_retry_raises_no_second_card_but_a_second_request_does(crm):
    agent, earlier = Agent(crm.admin), EarlierAgent(crm.admin)
    named = {"calls": calls(new_deal()), "request_id": "r1"}
    assert agent.call("propose_changes", **named) == agent.call("propose_changes", **named)
    reused = agent.refusal("propose_changes", calls=calls(set_amount(7)), request_id="r1")
    assert reused["code"] == "idempotency_key_reused"

    message = earlier.message("tools/call", name="update_record", arguments=SEVEN)
    assert earlier.post(message, earlier.session).json() == earlier.post(message, earlier.session).json()
    assert crm.count("approvals.approval_request") == 2
    earlier.call("update_record", **SEVEN)
    earlier.post(message, EarlierAgent(crm.admin).session)
    assert crm.count("approvals.approval_request") == 4


def test_errors_and_reports_are_in_the_members_language_with_advice_for_the_model(crm):
    agent = Agent(with_key(crm.member("admin", language="ar")))
    refused = agent.refusal("query_data", object="Deals", colour="red")
    assert (refused["code"], refused["message"].isascii()) == ("invalid_arguments", False)
    assert "filters" in refused["advice"]
    assert "task_id" in agent.refusal("get_proposal", id=str(uuid4()))["advice"]
    assert "موافقة" in agent.call("update_record", **SEVEN)["message"]


def test_the_quota_the_delete_limit_and_the_kill_switch_hold(crm, configure):
    agent = Agent(with_key(crm.admin))
    configure(MAX_AI_DELETES_PER_TURN=1, MAX_MEMBER_REQUESTS=2)
    agent.call("delete_record", **delete_deal().arguments)
    assert agent.refusal("delete_record", **delete_deal("Clinic renewal").arguments)["code"] == "mass_delete"
    agent.call("update_record", **SEVEN)
    assert agent.refusal("update_record", **SEVEN)["details"]["retry_after"] > 0

    configure(MAX_MEMBER_REQUESTS=100)
    crm.admin.post("/kill-switch", scope_type="tenant", directive="kill")
    assert agent.refusal("update_record", **SEVEN)["code"] == "agent_stopped"


def test_a_long_answer_is_cut_as_text_and_a_huge_one_is_refused(team):
    fields = [{"name": "Name", "type": "text"}, {"name": "Body", "type": "long_text"}]
    team.admin.tool("create_object", name="Notes", fields=fields)
    for number in range(6):
        team.admin.tool("create_record", object="Notes", values={"Name": str(number), "Body": "ن" * 100_000})
    agent = Agent(team.admin)
    result = agent.result("tools/call", name="query_data", arguments={"object": "Notes", "limit": 4})
    assert len(result["structuredContent"]["records"][3]["values"]["Body"]) == 100_000
    assert json.loads(result["content"][0]["text"])["cut"] == "Long text was shortened."
    assert agent.refusal("query_data", object="Notes")["code"] == "reply_too_large"


def test_a_write_that_would_change_nothing_is_no_failure(crm):
    crm.admin.tool("update_record", **SEVEN)
    report = Agent(crm.admin).call("update_record", **SEVEN)
    assert (report["status"], report["url"], report["changes"]) == ("unchanged", None, [])
