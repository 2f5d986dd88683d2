from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from countersign.automations import schedules
from tests.support.automations import add_schedule, failures, listed, started

LATER = datetime.fromisoformat("2099-01-05T06:00Z")  # a Monday, 09:00 in Riyadh
WEEK = timedelta(days=7)


def plan(team, moment):
    team.tamper(
        "UPDATE agents.agent_schedule SET next_run_at = %(at)s WHERE tenant_id = %(tenant)s", at=moment
    )


def end_tasks(team):
    team.tamper(
        "UPDATE agents.agent_task SET status = 'completed', completed_at = now() WHERE tenant_id = %(tenant)s"
    )


@pytest.mark.parametrize(
    ("cron", "eve", "occurrence"),
    [
        ("30 1 * * *", "2026-10-31T05:30Z", "2026-11-01T05:30:00+00:00"),
        ("30 2 * * *", "2026-03-07T07:30Z", "2026-03-08T07:00:00+00:00"),
    ],
)
def test_a12_a_clock_change_gives_one_task_though_each_tick_comes_twice(crm, cron, eve, occurrence):
    add_schedule(crm.admin, schedule=cron, time_zone="America/New_York")
    eve = datetime.fromisoformat(eve)
    plan(crm, eve)
    assert schedules.fire(eve) == 1
    for minutes in range(-60, 150, 15):
        end_tasks(crm)
        for _ in range(2):
            schedules.fire(eve + timedelta(days=1, minutes=minutes))
    assert [task["occurrence"] for task in started(crm)[1:]] == [occurrence]
    assert failures(crm.admin, "Weekly") == []


def test_ticks_at_once_start_one_task_for_all_the_missed_runs(crm):
    add_schedule(crm.admin, approver="sales", max_steps=4, max_cost_cents=7)
    assert schedules.fire() == 0
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(schedules.fire, [LATER] * 3)) == 1
    [task] = started(crm)
    assert (task["max_steps"], task["max_cost_cents"]) == (4, 7)
    assert crm.sales.get(f"/tasks/{task['id']}")["status"] == "pending"
    assert crm.sql("SELECT next_run_at FROM agents.agent_schedule") == [{"next_run_at": LATER + WEEK}]


def test_a_run_is_skipped_while_the_last_one_has_not_ended(crm):
    add_schedule(crm.admin)
    assert [schedules.fire(LATER), schedules.fire(LATER + WEEK)] == [1, 0]
    assert failures(crm.admin, "Weekly") == ["run_overlaps"]
    end_tasks(crm)
    assert [schedules.fire(LATER + WEEK), schedules.fire(LATER + 2 * WEEK)] == [0, 1]


def test_a_bad_cron_or_a_tenant_without_credits_stops_only_itself(crm, new_team):
    poor = new_team().with_demo_data()
    add_schedule(poor.admin)
    poor.tamper("UPDATE platform.ai_credit_account SET balance = 0 WHERE tenant_id = %(tenant)s")
    add_schedule(crm.admin, "Broken")
    add_schedule(crm.admin)
    crm.sql(
        "UPDATE agents.agent_schedule SET cron_expression = '99 * * * *' WHERE name = 'Broken' RETURNING id"
    )

    assert [schedules.fire(LATER), schedules.fire(LATER)] == [1, 0]
    assert failures(poor.admin, "Weekly") == ["insufficient_credits"]
    assert failures(crm.admin, "Broken") == ["automation_unready"]
    assert "cannot be read" in listed(crm.admin, "Broken")["paused_reason"]
    crm.admin.tool("update_automation", automation="Broken", schedule="0 8 * * *", active=True)
    assert listed(crm.admin, "Broken")["active"]


@pytest.mark.parametrize(("user", "part"), [("boss", "owner"), ("sales", "approver")])
def test_it_pauses_when_its_owner_or_approver_is_deactivated(crm, user, part):
    add_schedule(crm.member("boss", role="admin"), approver="sales")
    crm.member(user, status="suspended")
    assert schedules.fire(LATER) == 0
    crm.member(user, status="active")
    paused = listed(crm.admin, "Weekly")
    assert (paused["active"], paused["paused_reason"]) == (False, f"Its {part} is deactivated.")
    crm.admin.tool("update_automation", automation="Weekly", active=True)
    assert schedules.fire(LATER) == 1


def test_a_run_that_could_not_start_is_explained_in_its_owner_s_language(crm):
    add_schedule(crm.member("admin", language="ar"))
    assert [schedules.fire(LATER), schedules.fire(LATER + WEEK)] == [1, 0]
    [skipped] = crm.admin.get("/automations/runs", automation="Weekly", failed=True)["items"]
    assert skipped["error"]["message"].startswith("تم تخطيه")
    assert skipped["error"]["details"]["english"].startswith("Skipped")
