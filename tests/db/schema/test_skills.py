from dataclasses import replace
from uuid import uuid4

import pytest

from countersign.agent import roster
from countersign.db.connections import application_url
from countersign.errors import Conflict
from countersign.evaluations import contracts
from countersign.governance import catalog, provisioning
from countersign.installation import install
from countersign.local.postgres import OWNER
from tests.db.schema.scenes import refused
from tests.support.model import call

SWITCH = "UPDATE agents.agent_skill_assignment SET is_enabled = %s WHERE skill_version_id = %s"
SET_DUTY = """UPDATE identity.agent_duty_grant SET {}
    WHERE permission_id = (SELECT id FROM identity.permission WHERE code = 'record.read')"""


def new_version(scene, **changes):
    """Another version of the `units` skill, in the catalog but not certified or released."""
    skill = replace(roster.UNITS.skill, prompt=str(uuid4()), **changes)
    scene.connection.execute(f"SET LOCAL ROLE {OWNER}")
    catalog.sync_skill(scene.connection, skill)
    return skill, scene.owner.value("SELECT agents.skill_version_id(%s)", skill.content_hash)


def release(scene, **changes):
    skill, version = new_version(scene, **changes)
    contracts.certify(scene.connection, skill)
    provisioning.release_skill(scene.connection, skill)
    return version


def switches(scene, version):
    query = "SELECT array_agg(is_enabled) FROM agents.agent_skill_assignment WHERE skill_version_id = %s"
    return scene.value(query, version)


@pytest.mark.parametrize(
    "lapse",
    [
        "revoked_at = now()",
        "expires_at = now()",
        "result = 'fail'",
        "agent_identity_id = '{other_agent}'",
        "model_version_id = '{retired_model}'",
    ],
)
def test_erratum_15_a_lapsed_certification_stops_dispatch_and_activation(scene, lapse):
    skill, model = scene.skill(), scene.value("SELECT ai.model_version_id('old')")
    scene.retire("ai.model_version", model)
    assert scene.execution(skill_version_id=skill)

    lapse = lapse.format(other_agent=scene.agent("workspace_builder"), retired_model=model)
    scene.owner.run(f"UPDATE agents.skill_certification SET {lapse}")

    with refused("skill_unavailable"):
        scene.execution(skill_version_id=skill)
    scene.run(SWITCH, False, skill)
    with refused("skill_unavailable"):
        scene.run(SWITCH, True, skill)


def test_erratum_15_an_enabled_assignment_cannot_be_pointed_at_an_uncertified_version(scene):
    _, uncertified = new_version(scene)
    repoint = "UPDATE agents.agent_skill_assignment SET skill_version_id = %s WHERE skill_version_id = %s"
    with refused("skill_unavailable"):
        scene.run(repoint, uncertified, scene.skill())


def test_erratum_15_an_agent_runs_only_the_skills_switched_on_for_it(scene):
    builder = scene.agent("workspace_builder")
    with refused("skill_unavailable"):
        scene.add("ai.agent_execution", agent_identity_id=builder, skill_version_id=scene.skill())
    scene.run(SWITCH, False, scene.skill())
    with refused("skill_unavailable"):
        scene.execution(skill_version_id=scene.skill())


def test_guard_6_a_skill_on_a_retired_toolset_cannot_be_switched_on(scene):
    scene.retire("agents.toolset_version", scene.toolset())
    with refused("skill_unavailable"):
        scene.run(SWITCH, True, scene.skill())


def test_guard_6_authority_is_ranked_by_meaning_not_by_spelling(scene):
    version = release(scene, required_duties={"record.read": "needs_approval"})
    scene.run(SET_DUTY.format("authority_level = 'may_act_alone'"))
    assert scene.run(SWITCH, True, version).rowcount == 1
    for change in ("authority_level = 'draft_only'", "authority_level = 'may_act_alone', status = 'revoked'"):
        scene.run(SET_DUTY.format(change))
        with refused("skill_unavailable"):
            scene.run(SWITCH, True, version)


def test_guard_6_a_skills_ceiling_stays_within_its_duties_spend_limit(scene):
    scene.run(SET_DUTY.format("spend_limit_cents = 100"))
    scene.add("agents.skill_execution_policy", skill_version_id=scene.skill(), max_cost_cents=100)
    raise_ceiling = "UPDATE agents.skill_execution_policy SET max_cost_cents = 101"
    with refused("skill_unavailable"):
        scene.run(raise_ceiling)
    scene.run(SWITCH, False, scene.skill())
    scene.run(raise_ceiling)
    with refused("skill_unavailable"):
        scene.run(SWITCH, True, scene.skill())


def test_a_workers_transaction_can_lower_its_ceilings_but_not_widen_its_rights(scene):
    task = scene.task(status="in_progress", max_steps=5, max_cost_cents=5)
    scene.run("UPDATE agents.agent_task SET max_steps = 6")
    scene.run("SELECT agents.hold_task(NULL, %s, %s)", task["id"], task["fencing_token"])
    for statement in [
        "UPDATE agents.agent_task SET max_steps = 7",
        "UPDATE agents.agent_task SET max_cost_cents = NULL",
        "UPDATE agents.agent_task SET autonomy_mode = 'may_act_alone'",
        SET_DUTY.format("authority_level = 'may_act_alone'"),
        "UPDATE agents.agent_tool_grant SET max_spend_cents = NULL",
        "UPDATE agents.agent_skill_assignment SET is_enabled = true",
        f"INSERT INTO agents.skill_execution_policy (skill_version_id) VALUES ('{scene.skill()}')",
    ]:
        with refused("forbidden"):
            scene.run(statement)
    assert scene.run("UPDATE agents.agent_task SET max_steps = 4").rowcount == 1


def test_a_new_skill_version_is_on_or_off_as_the_last_one_was(scene, new_team):
    other = scene.of(new_team().id)
    scene.run(SWITCH, False, scene.skill())
    version = release(scene)
    assert (switches(scene, version), switches(other, version)) == ([False], [True])


def test_a_release_passes_over_a_workspace_whose_duty_is_revoked_until_it_is_restored(scene):
    scene.run(SET_DUTY.format("status = 'revoked'"))
    version = release(scene)
    assert switches(scene, version) is None
    scene.run(SET_DUTY.format("status = 'active'"))
    assert switches(scene, version) == [True]


def test_certification_names_no_model_leaves_no_workspace_and_is_not_reissued(scene):
    workspaces = scene.owner.value("SELECT count(*) FROM platform.tenant")
    skill, version = new_version(scene)
    contracts.certify(scene.connection, skill)
    scene.owner.run("UPDATE agents.skill_certification SET revoked_at = now()")
    contracts.certify(scene.connection, skill)
    provisioning.release_skill(scene.connection, skill)

    [only] = scene.run("SELECT * FROM agents.skill_certification WHERE skill_version_id = %s", version)
    assert (only["environment"], only["result"], only["model_version_id"]) == ("sandbox", "pass", None)
    assert switches(scene, version) is None
    assert scene.owner.value("SELECT count(*) FROM platform.tenant") == workspaces


def test_a_release_whose_tools_break_the_contract_fails_to_migrate(team, monkeypatch):
    released = team.sql("SELECT * FROM identity.agent_type_catalog ORDER BY code")
    monkeypatch.setattr(roster, "GROUND_RULES", str(uuid4()))
    monkeypatch.setattr("countersign.workspace.drafts.Draft.close", lambda *_: None)  # it keeps no history
    with pytest.raises(Conflict, match="an_edit_is_stored_and_can_be_undone"):
        install(team.stack.postgres.url(OWNER), application_url())
    assert team.sql("SELECT * FROM identity.agent_type_catalog ORDER BY code") == released


def test_erratum_15_an_approved_write_does_not_run_once_its_skill_is_switched_off(team, model):
    model.will(call("create_object", name="Notes", fields=[{"name": "Name", "type": "text"}]))
    paused = team.admin.chat("add notes")
    team.sql("UPDATE agents.agent_skill_assignment SET is_enabled = false RETURNING id")
    assert team.admin.approve(paused)["error"]["code"] == "skill_unavailable"
    assert team.count("workspace.object") == 0
