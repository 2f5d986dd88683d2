"""A tool's source is really changed, and `migrate` is run again, under workspaces that are in use."""

import sys
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import pytest

from countersign.agent import registry
from countersign.db.connections import application_url
from countersign.errors import Conflict
from countersign.installation import install
from countersign.local.postgres import OWNER
from examples import discount_tools
from tests.support.clients import refusal
from tests.support.marketplace import list_entry, running
from tests.support.model import call

DEAL = {"object": "Deals", "record": "Clinic renewal"}
REWORDED = ("Take up to", "Take at most")
DOUBLED = ("100 - args.percent", "100 - 2 * args.percent")


@pytest.fixture
def release(crm, configure, tmp_path, monkeypatch):
    """Releases the example tool, under a name of this test's own, with edits to its source."""
    name = f"discount_{uuid4().hex[:8]}"
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def migrate(modules):
        configure(TOOL_MODULES=modules)
        sys.modules.pop(name, None)
        registry.all_tools.cache_clear()
        install(crm.stack.postgres.url(OWNER), application_url())

    def with_tool(*edits):
        source = Path(discount_tools.__file__).read_text()
        for old, new in [("apply_discount", name), *edits]:
            assert old in source
            source = source.replace(old, new)
        (tmp_path / f"{name}.py").write_text(source)
        migrate(name)

    with_tool()
    yield SimpleNamespace(tool=name, with_tool=with_tool, without_tool=lambda: migrate(""))
    for deployment in crm.admin.get("/deployments")["items"]:
        crm.admin.post(f"/deployments/{deployment['agent']}/terminate")
    migrate("")
    crm.tamper("DELETE FROM agents.rollback_recipe WHERE action_type = %(tool)s", tool=name)


def propose(crm, model, agent, tool, *others):
    model.will([call(tool, **DEAL, percent=10), *others])
    return crm.admin.chat("give the clinic 10% off", agent=agent)


def amount(crm):
    return crm.admin.tool("get_record", **DEAL)["values"]["Amount"]


def card_status(crm, turn):
    query = "SELECT status FROM approvals.approval_request WHERE agent_task_id = %(task)s"
    return crm.sql(query, task=turn["task_id"])[0]["status"]


def test_a_changed_tool_strands_no_agent_and_a_waiting_card_runs_only_as_shown(crm, model, release):
    tool = release.tool
    agents = ["units", running(crm, ["get_record", tool], required_tools=[tool])]
    for agent in agents:
        crm.admin.put(f"/agents/{agent}/tools/{tool}", max_spend_cents=90)
        crm.admin.put(f"/agents/{agent}/skill/policy", max_cost_cents=80)
    [old] = crm.admin.get("/catalog/tools", code=tool)["items"]
    waiting = [propose(crm, model, agent, tool) for agent in agents]

    release.with_tool(REWORDED, DOUBLED)
    new, replaced = crm.admin.get("/catalog/tools", code=tool)["items"]
    assert (replaced["id"], replaced["status"], replaced["superseded_by"]) == (
        old["id"],
        "deprecated",
        new["version"],
    )
    crm.operator.put(f"/operator/catalog/tools/{tool}/{old['version']}", status="retired")
    for turn in waiting:
        assert crm.admin.approve(turn)["changes"] == []
        assert (card_status(crm, turn), amount(crm)) == ("stale", "45000.00")

    for agent, expected in zip(agents, ["36000.00", "28800.00"], strict=True):
        crm.admin.approve(propose(crm, model, agent, tool))
        assert amount(crm) == expected
        grants = {one["tool"]: one for one in crm.admin.get(f"/agents/{agent}/tools")["items"]}
        assert grants[tool]["max_spend_cents"] == 90
        assert crm.admin.get(f"/agents/{agent}/skill/policy")["max_cost_cents"] == 80
    ran = crm.sql(
        "SELECT DISTINCT tool_version_id::text AS id FROM ai.agent_execution WHERE idempotency_key > ''"
    )
    assert ran == [{"id": new["id"]}]


def test_a_card_outlives_a_rewording_and_its_rollback_but_not_a_change_that_no_hash_shows(
    crm, model, release
):
    agent = running(crm, [release.tool])
    waiting = propose(crm, model, agent, release.tool)
    release.with_tool(REWORDED)
    crm.admin.approve(waiting)
    assert amount(crm) == "40500.00"

    waiting = propose(crm, model, agent, release.tool)
    release.with_tool(DOUBLED)  # the first version's description and schemas again
    found = crm.admin.get("/catalog/tools", code=release.tool)["items"]
    assert [(one["status"], one["released"]) for one in found] == [("deprecated", False), ("published", True)]
    crm.admin.approve(waiting)
    assert (card_status(crm, waiting), amount(crm)) == ("stale", "40500.00")


def test_an_inherited_ceiling_comes_down_to_a_lowered_spend_limit(crm, model, release):
    crm.admin.put("/agents/units/skill/policy", max_cost_cents=80)
    crm.admin.put("/agents/units/duties/record.read", spend_limit_cents=60)
    release.with_tool(REWORDED)
    assert crm.admin.get("/agents/units/skill/policy")["max_cost_cents"] == 60
    assert crm.admin.chat("hi")["status"] == "completed"


def test_a_duty_that_a_tool_comes_to_need_waits_for_the_workspace(crm, model, release):
    agent = running(crm, [release.tool])
    release.with_tool(('needs="update"', 'needs="delete"'))
    assert propose(crm, model, agent, release.tool)["confirmation"] is None
    assert "duty_not_granted" in str(model.results)
    crm.admin.put(f"/agents/{agent}/duties/record.delete", status="active")
    crm.admin.approve(propose(crm, model, agent, release.tool))
    assert amount(crm) == "40500.00"


def test_a_dropped_tool_must_not_be_required_and_voids_the_whole_of_a_card(crm, model, release):
    agent = running(crm, ["update_record", release.tool], required_tools=[release.tool])
    other = call("update_record", object="Deals", record="Warehouse audit", values={"Amount": "1"})
    waiting = [propose(crm, model, code, release.tool, other) for code in ("units", agent)]
    with pytest.raises(Conflict, match=f"{agent} requires {release.tool}"):
        release.without_tool()
    assert crm.admin.get("/catalog/tools", code=release.tool)["items"][0]["released"]

    list_entry(crm, agent, required_tools=[])
    release.without_tool()
    for turn in waiting:
        done = crm.admin.approve(turn)
        assert (done["status"], done["changes"], card_status(crm, turn)) == ("completed", [], "stale")
    assert [tool.name for tool in model.requests[-1].tools] == ["update_record"]
    toolset = {"code": agent, "description": "a", "tools": [release.tool]}
    assert refusal(crm.operator.post, "/operator/catalog/toolsets", **toolset).code == "unknown_tool"


def test_a_retired_tool_stays_retired_until_a_release_changes_it(crm, model, release):
    agent = running(crm, [release.tool], required_tools=[release.tool])
    [version] = crm.admin.get("/catalog/tools", code=release.tool)["items"]
    path = f"/operator/catalog/tools/{release.tool}/{version['version']}"
    crm.operator.put(path, status="retired", force=True)
    release.with_tool()
    assert refusal(crm.admin.chat, "hi", agent=agent).code == "required_tool_unavailable"
    assert propose(crm, model, "units", release.tool)["confirmation"] is None
    assert "version_retired" in str(model.results)

    release.with_tool(REWORDED)
    crm.admin.approve(propose(crm, model, agent, release.tool))
    assert amount(crm) == "40500.00"
