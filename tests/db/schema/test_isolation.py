import psycopg
import pytest
from psycopg.errors import ForeignKeyViolation, InsufficientPrivilege

from countersign.db.connections import application_url
from tests.db.schema import walk


def suite_version(scene, suite):
    return scene.add(
        "agents.agent_eval_suite_version",
        agent_eval_suite_id=suite,
        version="private",
        content_hash="",
        scenario_definition="[]",
        status="draft",
    )["id"]


def test_erratum_2_no_workspace_reaches_anothers_rows_in_any_table_view_or_partition(scene):
    assert list(walk.faults(scene)) == []


def test_the_walk_finds_what_is_unprotected_and_what_it_could_not_fill(scene):
    scene.owner.run(
        """CREATE TABLE ai.open (tenant_id uuid);
        CREATE VIEW ai.leaky AS SELECT DISTINCT tenant_id FROM identity.actor;
        GRANT ALL ON ai.open TO authenticated;
        GRANT SELECT ON ai.leaky TO authenticated;
        CREATE TABLE ai.empty (tenant_id uuid CHECK (false));
        CALL platform.isolate('ai.empty', 'SELECT')"""
    )
    assert set(walk.faults(scene)) == {
        *(f"ai.open: {fault}" for fault in ("not forced", "read", "insert", "update", "delete", "give away")),
        "ai.leaky: read",
        "ai.empty: not filled",
    }


def test_erratum_2_definer_functions_pin_their_path_and_are_not_public(scene):
    unsafe = """SELECT array_agg(proname) FROM pg_proc WHERE prosecdef AND (
        has_function_privilege('public', oid, 'EXECUTE')
        OR 'search_path=pg_catalog, pg_temp' <> ALL (coalesce(proconfig, '{}')))"""
    assert scene.value(unsafe) is None


def test_erratum_3_a_reused_connection_has_no_workspace_and_sees_nothing(team):
    with psycopg.connect(application_url()) as connection:
        connection.execute(f"SET LOCAL app.current_tenant_id = '{team.id}'")
        assert connection.execute("SELECT FROM identity.actor").rowcount == 3
        connection.commit()
        assert connection.execute("SELECT FROM identity.actor").rowcount == 0


def test_erratum_4_a_suites_scenarios_are_as_private_as_the_suite(scene, new_team):
    other = scene.of(new_team().id)
    shared = scene.value("SELECT id FROM agents.agent_eval_suite WHERE tenant_id IS NULL")
    private = scene.add("agents.agent_eval_suite", tenant_id=scene.tenant, name="ours")["id"]
    suite_version(scene, private)

    visible = "SELECT array_agg(agent_eval_suite_id) FROM agents.agent_eval_suite_version"
    assert set(scene.value(visible)) - set(other.value(visible)) == {private}
    assert shared in other.value(visible)
    for suite in (private, shared):
        with pytest.raises(InsufficientPrivilege):
            suite_version(other, suite)


def test_erratum_5_no_row_refers_to_another_workspaces_agent_actor_suite_or_recipe(scene, new_team):
    execution = scene.execution(agent_task_id=scene.task(status="in_progress")["id"])
    action = scene.action(execution, scene.decision(execution))["id"]
    recipe = {"compensating_action_type": "", "compensating_service_method": ""}
    run = {"agent_identity_id": scene.agent(), "eval_type": "periodic", "environment": "staging"}

    def references_to(its):
        actor = its.value("SELECT id FROM identity.actor")
        suite = its.add("agents.agent_eval_suite", tenant_id=its.tenant, name="a")["id"]
        its_recipe = its.add("agents.rollback_recipe", tenant_id=its.tenant, action_type="a", **recipe)["id"]
        return [
            ("agent_performance_profile", {"agent_identity_id": its.agent()}),
            ("agent_eval_suite", {"name": "b", "created_by_actor_id": actor}),
            ("rollback_recipe", {"action_type": "b", "created_by_actor_id": actor, **recipe}),
            ("rollback_recipe", {"action_type": "c", "reviewed_by_actor_id": actor, **recipe}),
            ("agent_eval_run", {"eval_suite_version_id": suite_version(its, suite), **run}),
            ("rollback_execution", {"agent_action_id": action, "rollback_recipe_id": its_recipe}),
        ]

    for table, row in references_to(scene.of(new_team().id)):
        with pytest.raises(ForeignKeyViolation):
            scene.add(f"agents.{table}", tenant_id=scene.tenant, **row)
    for table, row in references_to(scene):
        assert scene.add(f"agents.{table}", tenant_id=scene.tenant, **row)
