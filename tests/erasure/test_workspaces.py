"""An operator deletes a workspace."""

import psycopg
import pytest

from countersign.cli import workspaces
from countersign.workspace.transfer import bucket
from tests.support import background, evaluations, traces
from tests.support.automations import add_schedule, add_trigger, set_deal
from tests.support.cards import set_amount
from tests.support.clients import Person, refusal
from tests.support.commands import command
from tests.support.erasures import erase


def delete(team, person=None, **query):
    address = f"/operator/workspaces/{team.name}"
    return (person or team.operator).send("DELETE", address, params=query or {"confirm": team.name})


def tables_naming(team, *ids):
    """Every table in which any row holds one of these ids, in any column."""
    with psycopg.connect(team.stack.postgres.url()) as admin:
        return {
            name
            for name, _has_tenant in admin.execute(traces.TABLES).fetchall()
            if admin.execute(
                f"SELECT FROM {name} its WHERE its::text ~ %s LIMIT 1", ["|".join(map(str, ids))]
            ).rowcount
        }


@pytest.fixture
def busy(new_team, model, invocations):
    def fill():
        team = new_team().with_demo_data()
        model.will(*evaluations.move())
        evaluations.evaluate(team, invocations)
        model.will(set_amount(7))
        task = background.queue(team)
        team.admin.approve(background.work(team, task)["turn"])
        background.work(team, task)
        erase(team.admin, "#1")
        team.admin.upload(b"Name\nA\n")
        bucket.put(f"files/{team.id}/large", b"content")
        invocations.tick()
        add_schedule(team.admin)
        model.will(set_amount(8))
        background.run(team)
        team.operator.post("/kill-switch", scope_type="tenant", scope_ref=team.name, directive="suspend")
        return team

    return fill


def test_every_row_and_object_of_the_workspace_goes_and_none_of_another(busy, invocations):
    team, other = busy(), busy()
    add_trigger(team.admin)
    set_deal(team.admin, Stage="Won")
    key = Person(team.admin.http_url, None, team.admin.post("/api-keys", name="sync", access="read")["key"])
    agents = team.sql(
        "SELECT id FROM identity.agent_identity "
        "UNION SELECT id FROM agents.agent_eval_suite WHERE tenant_id IS NOT NULL"
    )
    ids = [team.id, *(row["id"] for row in [*evaluations.workspaces(team), *agents])]
    assert len(tables_naming(team, *ids)) > 45 and len(dict(traces.objects(team))) > 1

    def others():
        own = {name: [row for row in rows if "tenant_id" in row] for name, rows in traces.tables(other)}
        return own, dict(traces.objects(other)), tables_naming(other, other.id)

    invocations.tick()
    before = others()
    assert delete(team, dry_run=True) | {"requested_at": 0} == delete(team) | {"requested_at": 0}
    assert refusal(team.admin.get, "/me").code == "workspace_suspended"
    assert (
        refusal(team.operator.put, f"/operator/workspaces/{team.name}", status="active").code
        == "workspace_deleted"
    )
    assert invocations.tick()["deleted_workspaces"] == 1

    assert tables_naming(team, *ids) - {"platform.queue_turn"} == set()
    assert dict(traces.objects(team)) == {}
    assert others() == before
    assert [refusal(person.get, "/objects").status for person in (team.admin, key)] == [403, 401]
    assert refusal(delete, team).code == "workspace_not_found"

    team.operator.put(f"/operator/workspaces/{team.name}")
    assert refusal(team.admin.get, "/objects").code == "not_a_member"
    assert team.member("new", role="admin").chat("hello")["status"] == "running"


def test_it_needs_an_operator_the_workspaces_id_and_no_legal_hold(team, invocations):
    assert refusal(delete, team, team.admin).status == 403
    assert {refusal(delete, team, **query).code for query in ({"confirm": "yes"}, {"dry_run": False})} == {
        "not_confirmed"
    }
    team.admin.put("/evidence/retention", legal_hold=True)
    assert refusal(delete, team).code == "legal_hold"
    assert invocations.tick()["deleted_workspaces"] == 0
    assert team.admin.get("/me")["workspace"]["status"] == "active"


def test_the_command_asks_for_the_id(crm, invocations):
    assert "not_confirmed" in command(crm.operator, workspaces, "delete", crm.name, typed="y\n")
    assert "members 3, records 15" in command(
        crm.operator, workspaces, "delete", crm.name, typed=f"{crm.name}\n"
    )
    assert invocations.tick()["deleted_workspaces"] == 1
