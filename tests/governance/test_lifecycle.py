"""One agent's whole life, by the public routes and the scheduler. Only the last check reads the database."""

import json

from countersign.cli import credits
from tests.support import marketplace
from tests.support.automations import add_schedule, add_trigger, set_deal
from tests.support.cards import amounts, set_amount
from tests.support.clients import refusal
from tests.support.commands import command
from tests.support.evaluations import evaluate, move, suite

FACTS = [
    {"kind": "feature", "name": "churn_risk", "subject": "Oasis Clinics", "value": "0.82"},
    {"kind": "forecast", "name": "revenue", "value": "120000", "horizon": "2030-03-31"},
    {"kind": "metric", "name": "win_rate", "version": "2", "definition": "Won over closed"},
    {"kind": "capacity_policy", "name": "frugal", "max_steps": 9},
    {"kind": "document_chunk", "name": "Pricing guide", "text": "Discount by a tenth at most."},
]
ADDED = {"manifest_verification", "evidence_envelope"}  # beside the specification's 47


def test_an_agent_from_deployment_to_acting_alone_to_its_kill(crm, model, invocations, configure):
    configure(AUTONOMY_MIN_SAMPLES=2, AUTONOMY_MIN_RELIABILITY=0.4)
    admin, second = crm.admin, crm.member("second", role="admin")
    opening = admin.get("/credits")["balance"]

    def task(amount=None, **order):
        """The salesperson asks the agent to act alone."""
        if amount:
            model.will(set_amount(amount, "Store rollout"))
        asked = crm.sales.post(
            "/tasks", goal="Reprice Store rollout", agent=agent, autonomy_mode="may_act_alone", **order
        )
        invocations.run()
        return crm.sales.get(f"/tasks/{asked['id']}")

    def profile():
        [found] = admin.get(f"/agents/{agent}/profiles")["items"]
        return found

    def promote():
        return admin.post("/promotions", agent=agent, duty="record.update", authority_level="may_act_alone")

    # Deployed, it cannot run.
    agent = marketplace.deploy(crm, required_tools=["update_record"])
    skill, cases = f"/agents/{agent}/skill", suite()
    assert admin.get(f"/deployments/{agent}")["status"] == "trial"
    assert (task()["error"]["code"], model.requests) == ("skill_unavailable", [])

    # A failed evaluation certifies nothing.
    model.will(*move("Dammam"))
    failed = evaluate(crm, invocations, cases, agent=agent)
    assert (failed["status"], failed["passed"], failed["model"]) == ("completed", False, "scripted")
    assert refusal(admin.post, "/certifications", run=failed["id"]).code == "run_not_passed"
    assert refusal(admin.put, skill, is_enabled=True).code == "skill_unavailable"

    # A passed one does, and the agent can be switched on. Its writes still need a person.
    model.will(*move())
    passed = evaluate(crm, invocations, cases, agent=agent)
    assert admin.post("/certifications", run=passed["id"])["valid"]
    assert admin.put(skill, is_enabled=True)["version"] == passed["skill_version"]
    admin.put(f"{skill}/policy", max_cost_cents=50)
    assert admin.get(f"/deployments/{agent}")["status"] == "active"
    before = amounts(crm)
    carded = task(100)
    assert (carded["status"], amounts(crm)) == ("awaiting_human", before)
    crm.sales.approve(carded["turn"])
    invocations.run()
    events = crm.sales.get(f"/tasks/{carded['id']}/events")["items"]
    assert [(one["event_type"], one["paused_at_step"]) for one in events if one["paused_at_step"]] == [
        ("approval_requested", 1)
    ]
    assert refusal(promote).code == "not_earned"

    # In a shadow run it only drafts, and the salesperson does the same by hand.
    shadow = admin.post("/shadow-runs", agent=agent, workflow_type="repricing")
    drafted = task(200)
    assert ([one["tool"] for one in drafted["proposals"]], drafted["turn"]["changes"]) == (
        ["update_record"],
        [],
    )
    assert amounts(crm)["Store rollout"] == 100
    set_deal(crm.sales, "Store rollout", Amount=200)
    assert admin.post(f"/shadow-runs/{shadow['id']}/complete")["agreement_rate"] == 1

    # That earns a promotion, which a second person approves.
    earned = profile()
    assert (earned["recommended_mode"], earned["sample_size"], earned["evaluations"]["runs"]) == (
        *("may_act_alone", 2, 2),
    )
    decision = f"/promotions/{promote()['id']}/decision"
    assert refusal(admin.post, decision, approved=True).status == 403
    assert profile()["authority_level"] == "needs_approval"
    second.post(decision, approved=True)
    assert profile()["authority_level"] == "may_act_alone"

    # It writes with no card.
    alone = task(3, cites=[admin.post("/facts", **fact)["id"] for fact in FACTS])
    [written] = alone["turn"]["changes"]
    assert (alone["status"], alone["turn"]["confirmation"], amounts(crm)["Store rollout"]) == (
        "completed",
        None,
        3,
    )

    # A manager can tell why.
    invocations.tick()
    explained = f"/changes/{written['change']}/why"
    why = admin.get(explained)
    assert (why["agent"], why["request"]["by"], why["request"]["text"]) == (
        agent,
        "sales",
        "Reprice Store rollout",
    )
    assert (why["approval"], why["grant"]["authority_level"]) == (None, "may_act_alone")
    assert why["differences"] == [{"field": "Amount", "before": "200.00", "after": "3.00", "currency": "SAR"}]
    assert [why["evidence"][key] for key in ("status", "model", "skill_version")] == [
        *("verified", "scripted", passed["skill_version"])
    ]
    assert [fact["name"] for fact in why["facts"]] == [fact["name"] for fact in FACTS]

    # An incident counts against it, and its rollback restores the deal.
    incident = crm.sales.post(
        "/incidents", change=written["change"], severity="high", description="Far too low"
    )
    assert (profile()["recommended_mode"], profile()["outcomes"]["incident"]) == ("draft_only", 1)
    undo = admin.post(f"/incidents/{incident['id']}/rollback")["undone_by"]
    assert amounts(crm)["Store rollout"] == 200
    why = admin.get(explained)
    assert (why["undo"]["change"], [one["id"] for one in why["incidents"]]) == (undo, [incident["id"]])

    # The kill cancels what is queued, and refuses more. It costs nothing, and stops no other agent.
    queued = crm.sales.post("/tasks", goal="Reprice them all", agent=agent, autonomy_mode="may_act_alone")
    admin.post("/kill-switch", scope_type="agent_identity", scope_ref=agent, directive="kill")
    invocations.run()
    ended = crm.sales.get(f"/tasks/{queued['id']}")
    assert (ended["status"], ended["error"]["code"], ended["step_count"]) == ("canceled", "agent_killed", 0)
    assert refusal(crm.sales.post, "/tasks", goal="Reprice it", agent=agent).code == "agent_stopped"
    assert admin.get("/credits") == {"balance": opening - 5 * 5, "reserved": 0}
    usage = map(json.loads, command(admin, credits, "usage", "--json").splitlines())
    assert sum(day["credits"] for day in usage if day["agent"] == agent and "cost_microcents" in day) == 25
    assert admin.chat("hello")["status"] == "running"

    # With an automation of each kind, that has written to every table.
    add_schedule(admin)
    add_trigger(admin)
    assert unwritten_tables(crm) == []


def unwritten_tables(team):
    """A table that has a `tenant_id` needs a row of this workspace, unless its rows are the platform's."""
    tables = team.tamper(
        """SELECT relname AS name, attnotnull AS per_workspace FROM pg_class
        LEFT JOIN pg_attribute ON attrelid = pg_class.oid AND attname = 'tenant_id'
        WHERE relnamespace = 'agents'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition"""
    )
    assert len({table["name"] for table in tables} - ADDED) == 47
    queries = {
        table["name"]: f"SELECT true FROM agents.{table['name']}"
        + (" WHERE tenant_id = %(tenant)s" if table["per_workspace"] else "")
        for table in tables
    }
    return [name for name, query in queries.items() if not team.tamper(f"{query} LIMIT 1")]
