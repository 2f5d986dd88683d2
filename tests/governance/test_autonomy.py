import pytest

from countersign.agent import executor
from tests.support.automations import add_trigger, set_deal, started
from tests.support.background import grant, queue, run, work
from tests.support.cards import amounts, at_once, codes, delete_deal, new_deal, propose, set_amount
from tests.support.clients import refusal
from tests.support.model import call


@pytest.mark.parametrize(
    ("mode", "granted", "outcome"),
    [
        ("may_act_alone", "may_act_alone", "applied"),
        ("may_act_alone", "needs_approval", "card"),
        ("needs_approval", "may_act_alone", "card"),
        ("may_act_alone", "draft_only", "proposal"),
        ("draft_only", "may_act_alone", "proposal"),
    ],
)
def test_a_task_goes_as_far_as_the_lower_of_its_mode_and_its_grant(crm, model, mode, granted, outcome):
    grant(crm, "record.update", level=granted)
    model.will(set_amount(7))

    task = run(crm, mode)

    assert {
        "applied": (amounts(crm)["Clinic renewal"] == 7, len(task["turn"]["changes"])),
        "card": (task["status"] == "awaiting_human", crm.count("approvals.approval_request")),
        "proposal": (task["proposals"] != [], len(task["proposals"])),
    } == {name: (name == outcome, int(name == outcome)) for name in ("applied", "card", "proposal")}
    assert crm.count("agents.agent_action") == (outcome == "applied")
    assert "unattended" in model.requests[0].context


def test_a_background_card_waits_in_the_inbox_and_continues_through_resume(crm, model):
    model.will(set_amount(7), set_amount(8))
    task, chat = run(crm), crm.admin.chat("set it to 8")

    first = crm.admin.get("/approvals", limit=1)
    second = crm.admin.get("/approvals", limit=1, cursor=first["next_cursor"])

    assert [(card["background"], card["goal"]) for card in first["items"]] == [(True, "tidy up")]
    assert (second["items"], second["next_cursor"]) == ([chat["confirmation"]], None)
    assert not chat["confirmation"]["background"]
    assert crm.admin.approve(task["turn"])["status"] == "completed"
    assert amounts(crm)["Clinic renewal"] == 7


def test_a_write_made_alone_is_in_the_history_and_can_be_undone(crm, model):
    grant(crm, "record.update")
    model.will(set_amount(7))

    [change] = run(crm, "may_act_alone")["turn"]["changes"]

    assert crm.count("agents.agent_task WHERE allowed_mutating_module_id IS NOT NULL") == 1
    crm.admin.tool("undo_change", change=change["change"])
    assert (amounts(crm)["Clinic renewal"], crm.count("agents.rollback_execution")) == (45000, 1)


def test_a_batch_with_a_dangerous_call_needs_a_person_and_its_drafts_stay_off_the_card(crm, model):
    grant(crm, "record.update", "record.delete")
    grant(crm, "record.create", level="draft_only")
    before = amounts(crm)
    model.will([set_amount(7), new_deal(), delete_deal()])

    task = run(crm, "may_act_alone")

    assert [one["tool"] for one in task["turn"]["confirmation"]["writes"]] == [
        "update_record",
        "delete_record",
    ]
    assert ([one["tool"] for one in task["proposals"]], amounts(crm)) == (["create_record"], before)
    assert len(crm.admin.approve(task["turn"])["changes"]) == 2
    assert "Port survey" not in amounts(crm)


def test_chat_confirms_even_in_a_background_conversation_which_the_list_leaves_out(crm, model):
    grant(crm, "record.update")
    task = run(crm, "may_act_alone")
    model.will(set_amount(7))

    assert crm.admin.chat("now set it", after=task["turn"])["status"] == "awaiting_confirmation"
    assert "unattended" not in model.requests[-1].context
    assert crm.admin.get("/ai-v2/conversations")["items"] == []


def test_authority_is_checked_again_when_the_write_is_applied(crm, model, monkeypatch):
    grant(crm, "record.update")
    execute = executor.execute

    def lower_first(*args):
        crm.admin.put("/agents/units/duties/record.update", authority_level="needs_approval")
        execute(*args)

    monkeypatch.setattr(executor, "execute", lower_first)
    model.will(set_amount(7))

    assert (run(crm, "may_act_alone")["turn"]["changes"], codes(model)) == ([], ["authority_lowered"])


@pytest.mark.parametrize(
    ("path", "terms", "code"),
    [
        ("tools/update_record", {"status": "revoked"}, "tool_not_granted"),
        ("duties/record.update", {"status": "suspended"}, "duty_not_granted"),
        ("tools/update_record", {"max_spend_cents": 0}, "spend_limit"),
    ],
)
def test_a_grant_that_is_withdrawn_stops_a_waiting_card_and_the_next_one(crm, model, path, terms, code):
    before = amounts(crm)
    paused = propose(crm.admin, model, set_amount(7), new_deal())
    crm.admin.put(f"/agents/units/{path}", **terms)
    model.will(set_amount(8))

    done = crm.admin.approve(paused)

    assert (done["status"], done["confirmation"]["status"]) == ("completed", "stale")
    assert (codes(model), amounts(crm)) == ([code, "stale", code], before)


def test_a_rate_limit_is_exact_when_tasks_race(crm, model):
    grant(crm, "record.create")
    crm.admin.put("/agents/units/tools/create_record", rate_limit_per_period=2, rate_limit_period_minutes=60)
    model.will(*[lambda request, _: new_deal() if len(request.messages) == 1 else "Done."] * 6)
    queued = [queue(crm, "may_act_alone") for _ in range(3)]

    tasks = at_once(*(lambda task=task: work(crm, task) for task in queued))

    assert sorted((task["status"], len(task["turn"]["changes"])) for task in tasks) == [
        ("completed", 1),
        ("completed", 1),
        ("failed", 0),
    ]


def test_a_duty_s_spend_limit_counts_what_its_calls_cost_reads_included(team, model, configure):
    configure(INPUT_TOKEN_PRICE=4000, OUTPUT_TOKEN_PRICE=0)  # 0.4 cents a reply
    team.admin.put("/agents/units/duties/record.read", spend_limit_cents=1)
    model.will(call("list_objects"), call("list_members"), call("list_objects"))

    assert (team.admin.chat("look")["status"], codes(model)) == ("completed", [None, None, "spend_limit"])


def test_an_automation_s_task_writes_only_to_its_target(crm, model):
    for source in ("Contacts", "Deals"):
        ends = {"source_object": source, "target_object": "Companies"}
        crm.admin.tool("create_relation", **ends, name="Company", cardinality="many_to_one")
    raised = crm.admin.tool("update_record", object="Salaries", record="#1", values={"Salary": 1})["change"]
    model.will(
        [
            call("create_record", object="Companies", values={"Name": "Reef"}),
            call("create_field", object="Companies", name="Size", type="number"),
            call(
                "create_relation", source_object="Deals", target_object="Salaries", cardinality="many_to_one"
            ),
            call(
                "link_records",
                object="Contacts",
                record="Omar Nasser",
                relation="Company",
                add=["Coral Market"],
            ),
            call("undo_change", change=raised),
            new_deal(),
            call(
                "link_records", object="Deals", record="Port survey", relation="Company", add=["Coral Market"]
            ),
        ]
    )

    paused = run(crm, target="Deals")["turn"]

    write, _ = paused["confirmation"]["writes"]
    edit = {write["call_id"]: {"object": "Companies", "values": {"Name": "Reef"}}}
    assert refusal(crm.admin.approve, paused, edits=edit).code == "outside_target"
    assert len(crm.admin.approve(paused)["changes"]) == 2
    assert codes(model) == [*["outside_target"] * 5, None, None]


def test_an_agent_cannot_make_an_automation_alone(crm, model):
    grant(crm, "automation.manage")
    spec = {"name": "Weekly", "goal": "Flag stale deals", "action_target_object": "Deals"}
    model.will(call("create_automation", **spec, schedule="0 9 * * MON"))

    assert run(crm, "may_act_alone")["status"] == "awaiting_human"
    assert crm.admin.tool("list_automations")["automations"] == []


def test_an_automation_that_may_act_alone_writes_unattended_and_only_to_its_target(crm, model, invocations):
    grant(crm, "record.create")
    add_trigger(crm.admin, autonomy_mode="may_act_alone")
    set_deal(crm.admin, Stage="Won")
    model.will([call("create_record", object="Contacts", values={"Name": "Onboarding"}), new_deal()])

    invocations.tick()
    invocations.run()

    assert [task["status"] for task in started(crm)] == ["completed"]
    assert (codes(model), crm.count("approvals.approval_request")) == ([None, "outside_target"], 0)
    assert "Onboarding" in [one["Name"] for one in crm.admin.values("Contacts")]
    assert crm.count("agents.agent_action WHERE approval_request_id IS NULL") == 1
