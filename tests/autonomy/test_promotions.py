import pytest

from countersign.autonomy.profiles import reliability
from countersign.cli import autonomy as cli
from countersign.cli import shadow as shadow_cli
from tests.support import evaluations
from tests.support.automations import set_deal
from tests.support.background import grant, run
from tests.support.cards import amounts, at_once, new_deal, propose, set_amount
from tests.support.clients import eventually, refusal
from tests.support.commands import command

DUTY = "/agents/units/duties/record.update"


def evaluate(team, model, city="Riyadh", name="smoke"):
    """Riyadh is the right answer."""
    model.will(*evaluations.move(city))
    started = evaluations.start(team, evaluations.suite(name=name))
    eventually(lambda: evaluations.report(team, started)["status"] == "completed")


def profile(team, duty="record.update", agent="units"):
    return next(one for one in team.admin.get(f"/agents/{agent}/profiles")["items"] if one["duty"] == duty)


def tally(team, duty="record.update", agent="units"):
    return {name: count for name, count in profile(team, duty, agent)["outcomes"].items() if count}


def approved_change(team, model, *writes):
    return team.admin.approve(propose(team.admin, model, *writes))["changes"][0]["change"]


def ask(team, level="may_act_alone"):
    return team.admin.post("/promotions", agent="units", duty="record.update", authority_level=level)["id"]


def decide(person, promotion, approved=True):
    return person.post(f"/promotions/{promotion}/decision", approved=approved)


@pytest.fixture
def earned(crm, model, configure):
    """The change by which the agent has earned the right to update records alone."""
    configure(AUTONOMY_MIN_SAMPLES=1, AUTONOMY_MIN_RELIABILITY=0.25)
    evaluate(crm, model)
    return approved_change(crm, model, set_amount(1))


@pytest.mark.parametrize(
    ("good", "total", "bound"),
    [(0, 0, 0), (0, 9, 0), (1, 1, 0.2698), (24, 24, 0.8987), (25, 25, 0.9023), (50, 100, 0.4188)],
)
def test_reliability_is_cautious_with_few_samples(good, total, bound):
    assert reliability(good, total) == bound


def test_an_agent_earns_its_way_through_a_shadow_run_to_writing_alone_and_is_demoted_at_once(
    crm, model, configure
):
    configure(AUTONOMY_MIN_SAMPLES=2, AUTONOMY_MIN_RELIABILITY=0.4)
    assert refusal(crm.admin.put, DUTY, authority_level="may_act_alone").code == "promotion_required"
    assert (refusal(ask, crm).code, len(profile(crm)["obstacles"])) == ("not_earned", 3)
    evaluate(crm, model)
    shadow_run = command(crm.admin, shadow_cli, "start", "units", "pricing").split()[0]
    for record in ("Clinic renewal", "Store rollout"):
        model.will(set_amount(7, record))
        run(crm)
        set_deal(crm.admin, record, Amount=7)
    assert "2 agreed, 0 disagreed" in command(crm.admin, shadow_cli, "complete", shadow_run)
    assert command(crm.admin, shadow_cli, "decisions", shadow_run).count("  agreed  update_record\n") == 2
    assert "record.update  has needs_approval  earned may_act_alone\n" in command(
        crm.admin, cli, "profiles", "units"
    )
    assert profile(crm, "record.create")["recommended_mode"] == "needs_approval"

    asked = command(crm.admin, cli, "promote", "units", "record.update", "--to", "may_act_alone")
    assert (command(crm.admin, cli, "pending"), profile(crm)["authority_level"]) == (asked, "needs_approval")
    assert asked.endswith("requested by admin\n")
    promotion = asked.split()[0]
    command(crm.member("second", role="admin", name="Second"), cli, "decide", promotion, "approve")

    assert crm.admin.get(f"/promotions/{promotion}")["decided_by"] == "Second"
    model.will(set_amount(8))
    assert (run(crm, "may_act_alone")["status"], amounts(crm)["Clinic renewal"]) == ("completed", 8)
    assert (
        crm.admin.put(DUTY, authority_level="may_act_alone", spend_limit_cents=900)["spend_limit_cents"]
        == 900
    )
    command(crm.admin, cli, "demote", "units", "record.update")
    assert decide(crm.admin, promotion)["status"] == "approved"  # a retry, which must not promote again
    model.will(set_amount(9))
    assert run(crm, "may_act_alone")["status"] == "awaiting_human"
    assert crm.sql(
        """SELECT current_mode, last_promotion_approval_request_id::text AS approval, sample_size
        FROM agents.agent_autonomy_profile JOIN agents.agent_performance_profile USING (agent_identity_id, domain)"""
    ) == [{"current_mode": "needs_approval", "approval": promotion, "sample_size": 2}]


def test_a_task_counts_once_in_each_duty_by_the_worst_that_became_of_it(crm, model, configure):
    approved_change(crm, model, set_amount(1), set_amount(1, "Store rollout"), new_deal())
    paused = propose(crm.admin, model, set_amount(2), new_deal("Second"))
    write = paused["confirmation"]["writes"][0]
    edits = {write["call_id"]: {**write["args"], "values": {"Amount": 3}}}
    crm.admin.approve(paused, call_ids=[write["call_id"]], edits=edits)
    crm.admin.decline(propose(crm.admin, model, set_amount(4)))
    crm.admin.tool("undo_change", change=approved_change(crm, model, set_amount(5)))
    propose(crm.admin, model, set_amount(6))
    grant(crm, "record.update")
    for amount in (7, 8):
        model.will(set_amount(amount))
        [alone] = run(crm, "may_act_alone")["turn"]["changes"]
    incident = crm.admin.post("/incidents", change=alone["change"], severity="low", description="Wrong.")[
        "id"
    ]
    crm.admin.post(f"/incidents/{incident}/rollback")

    assert tally(crm) == {"approved": 1, "edited": 1, "declined": 1, "undone": 1, "incident": 1}
    assert tally(crm, "record.create") == {"approved": 1, "declined": 1}
    assert tally(crm, "object.create", "workspace_builder") == {}
    assert profile(crm)["recommended_mode"] == "needs_approval"
    configure(AUTONOMY_MIN_SAMPLES=5)
    assert profile(crm)["recommended_mode"] == "draft_only"
    crm.tamper(
        "UPDATE approvals.approval_request SET decided_at = now() - interval '31 days' WHERE tenant_id = %(tenant)s"
    )
    assert tally(crm) == {"undone": 1, "incident": 1}


def test_each_suite_s_latest_evaluation_of_the_present_model_must_be_good(crm, model, earned):
    modes = []
    for city, name in [("Jeddah", "smoke"), ("Riyadh", "easier"), ("Riyadh", "smoke")]:
        evaluate(crm, model, city, name)
        modes.append(profile(crm)["recommended_mode"])

    assert modes == ["needs_approval", "needs_approval", "may_act_alone"]
    model.name = "another"
    assert profile(crm)["obstacles"] == ["This model and skill have not been evaluated in 30 days."]


def test_an_incident_since_the_request_holds_the_approval_back(crm, earned):
    promotion = ask(crm)
    incident = crm.viewer.post("/incidents", change=earned, severity="high", description="Wrong.")["id"]

    refused = refusal(decide, crm.admin, promotion)

    assert (refused.code, refused.details) == ("not_earned", {"recommended_mode": "draft_only"})
    assert crm.admin.get(f"/promotions/{promotion}")["status"] == "pending"
    crm.admin.put(f"/incidents/{incident}", status="closed")
    assert decide(crm.admin, promotion)["status"] == "approved"
    assert refusal(ask, crm).code == "not_a_promotion"


def test_a_requester_approves_only_if_no_other_manager_can(crm, earned):
    crm.member("second", role="admin")
    withdrawn = ask(crm)
    assert "another member" in refusal(decide, crm.admin, withdrawn).message
    assert decide(crm.admin, withdrawn, approved=False)["status"] == "declined"
    assert profile(crm)["authority_level"] == "needs_approval"

    crm.member("second", status="suspended")

    assert decide(crm.admin, ask(crm))["status"] == "approved"


def test_of_two_opposite_decisions_one_stands(crm, earned):
    promotion = ask(crm)

    answers = at_once(lambda: decide(crm.admin, promotion), lambda: decide(crm.admin, promotion, False))

    [won] = [one["status"] for one in answers if isinstance(one, dict)]
    assert [one.code for one in answers if not isinstance(one, dict)] == ["already_decided"]
    assert profile(crm)["authority_level"] == {"approved": "may_act_alone", "declined": "needs_approval"}[won]


def test_a_request_lapses_when_it_is_replaced_grows_old_or_the_agent_is_demoted(crm, earned, new_team):
    replaced, old = ask(crm), ask(crm)
    crm.tamper("UPDATE approvals.approval_request SET expires_at = now() WHERE id = %(id)s", id=old)
    overtaken = ask(crm)
    assert refusal(decide, crm.sales, overtaken).status == 403
    assert refusal(decide, new_team().admin, overtaken).code == "promotion_not_found"
    assert crm.admin.get("/approvals")["items"] == []
    assert refusal(crm.admin.approve, {"confirmation": {"confirmation_id": overtaken}}).status == 404

    crm.admin.put(DUTY, authority_level="draft_only")

    assert [one["status"] for one in crm.admin.get("/promotions")["items"]] == [
        "canceled",
        "expired",
        "superseded",
    ]
    assert [refusal(decide, crm.admin, one).status for one in (replaced, old, overtaken)] == [409, 410, 409]
    assert refusal(crm.admin.put, DUTY, authority_level="needs_approval").code == "promotion_required"
    for level in ("draft_only", "needs_approval"):
        assert refusal(crm.admin.put, "/agents/units/duties/record.read", authority_level=level).status == 422
    decide(crm.admin, ask(crm, "needs_approval"))
    assert profile(crm)["authority_level"] == "needs_approval"


def test_what_stands_in_the_way_is_in_the_reader_s_language(crm):
    crm.member("admin", language="ar")
    obstacles, refused = profile(crm)["obstacles"], refusal(ask, crm)
    assert obstacles[0] == "لم يُقيَّم هذا النموذج مع هذه المهارة منذ 30 يومًا."
    assert refused.message.endswith(" ".join(obstacles))
