from uuid import uuid4

import pytest
from psycopg.errors import CheckViolation, ForeignKeyViolation, InsufficientPrivilege, UniqueViolation

from tests.db.schema.scenes import link, refused


def test_guard_5_an_action_cannot_cite_the_decision_of_another_execution(scene):
    task = scene.task(status="in_progress")
    first, second = (scene.execution(agent_task_id=task["id"]) for _ in range(2))
    decision = scene.decision(first)
    with pytest.raises(CheckViolation, match="decision was not made in its execution"):
        scene.action(second, decision)
    assert scene.action(first, decision)


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("agent_execution", lambda scene: scene.execution()),
        ("decision_context_snapshot", lambda scene: scene.snapshot()),
        ("document_chunk", lambda scene: scene.add("files.document_chunk", name="", text="")),
        ("outcome_observation", lambda scene: scene.add("signals.outcome_observation")),
    ],
)
def test_guard_7_a_memory_names_a_real_source_in_its_own_workspace(scene, new_team, kind, make):
    own, foreign = make(scene)["id"], make(scene.of(new_team().id))["id"]
    assert scene.add("ai.agent_memory_source", source_type=kind, source_ref=own)
    for source_type, ref in [(kind, foreign), (kind, uuid4()), ("unregistered", own)]:
        with pytest.raises(ForeignKeyViolation):
            scene.add("ai.agent_memory_source", source_type=source_type, source_ref=ref)


def test_guard_8_no_decision_rests_on_a_retired_version(scene):
    versions = {
        "ai.model_version": scene.value("SELECT ai.model_version_id('old')"),
        "ai.prompt_version": scene.value("SELECT id FROM ai.prompt_version"),
        "agents.skill_version": scene.skill(),
        "agents.toolset_version": scene.toolset(),
    }
    for table, version in versions.items():
        reference = {f"{table.split('.')[1]}_id": version}
        assert scene.snapshot(**reference)
        scene.retire(table, version)
        with refused("version_retired"):
            scene.snapshot(**reference)


def test_guard_8_a_retired_tool_version_cannot_run(scene):
    tool = scene.run(
        "SELECT * FROM agents.released_tool JOIN agents.tool_version ON id = tool_version_id WHERE NOT is_write"
    ).fetchone()
    call = {"tool_version_id": tool["id"], "permission_id": tool["permission_id"]}
    assert scene.execution(**call)
    scene.retire("agents.tool_version", tool["id"])
    with refused("version_retired"):
        scene.execution(**call)


def test_a_decision_locks_the_experiment_assignment_that_it_rests_on(scene):
    used, _ = (scene.add("signals.experiment_assignment")["id"] for _ in range(2))
    for _ in range(2):
        scene.snapshot(experiment_assignment_id=used)
    locked = (
        "SELECT array_agg(id) FROM signals.experiment_assignment WHERE causal_basis_locked_at IS NOT NULL"
    )
    assert scene.value(locked) == [used]
    with pytest.raises(InsufficientPrivilege):
        scene.owner.run("UPDATE signals.experiment_assignment SET causal_basis_locked_at = NULL")


def test_erratum_17_a_manifests_status_is_its_latest_verification(scene):
    manifest = scene.manifest()
    assert scene.value("SELECT status FROM agents.manifest_status") == "pending"
    for status in ("unreachable", "verified", "hash_mismatch"):
        scene.add("agents.manifest_verification", **link("manifest", manifest), status=status)
        assert scene.value("SELECT status FROM agents.manifest_status") == status


def test_erratum_19_not_even_the_owner_can_alter_what_a_decision_was_based_on(scene):
    feature = scene.add("signals.feature_value", name="", value="")
    forecast = scene.add("signals.forecast", name="", value="1", horizon="today")
    metric = scene.add("semantics.metric_version", name="", version="", definition="")
    policy = scene.add("platform.ai_capacity_policy", name="")
    links = {
        "feature": {"feature_value_id": feature["id"], "feature_value_recorded_at": feature["recorded_at"]},
        "forecast": {"forecast_id": forecast["id"], "forecast_recorded_at": forecast["recorded_at"]},
        "metric": {"metric_version_id": metric["id"]},
        "policy": {"ai_capacity_policy_id": policy["id"]},
        "knowledge_source": {"document_chunk_id": scene.add("files.document_chunk", name="", text="")["id"]},
    }
    for name, row in links.items():
        scene.add(
            f"agents.decision_context_{name}", **link("decision_context_snapshot", scene.snapshot()), **row
        )
    scene.manifest(created_at="2001-01-01")
    for name in [*links, "snapshot", "manifest", "manifest_default"]:
        for change in ("UPDATE {} SET id = id", "DELETE FROM {}", "TRUNCATE {} CASCADE"):
            statement = change.format(f"agents.decision_context_{name}")
            with pytest.raises(InsufficientPrivilege):
                scene.run(statement)
            with pytest.raises(InsufficientPrivilege, match="append-only"):
                scene.owner.run(statement)


def test_erratum_19_a_published_version_and_its_members_are_frozen(scene):
    versions = ["tool_version", "toolset_version", "skill_version", "agent_eval_suite_version"]
    members = ["tool_version_module", "toolset_version_member"]
    members += [f"skill_version_{name}" for name in ("toolset", "required_duty", "module")]
    module = scene.owner.add("platform.module_catalog", code="billing")["id"]
    for statement in [
        *(f"UPDATE agents.{table} SET content_hash = id" for table in versions),
        *(f"UPDATE agents.{table} SET status = 'draft'" for table in versions),
        *(f"DELETE FROM agents.{table}" for table in versions + members),
        *(f"TRUNCATE agents.{table} CASCADE" for table in versions + members),
        f"INSERT INTO agents.skill_version_module VALUES ('{scene.skill()}', '{module}')",
        "UPDATE ai.prompt_version SET content = ''",
    ]:
        with pytest.raises(InsufficientPrivilege, match=r"frozen|append-only"):
            scene.owner.run(statement)


def test_erratum_20_a_null_does_not_make_a_duplicate_distinct(scene):
    for table, row in {
        "agents.agent_performance_profile": {"agent_identity_id": scene.agent()},
        "agents.agent_eval_suite": {"tenant_id": scene.tenant, "name": "smoke"},
    }.items():
        scene.add(table, **row)
        with pytest.raises(UniqueViolation):
            scene.add(table, **row)


def test_every_agents_table_tracks_its_updates_and_is_indexed_by_tenant(scene):
    lacking = """SELECT array_agg(relname) FROM pg_class JOIN pg_attribute ON attrelid = oid
        WHERE relnamespace = 'agents'::regnamespace AND relkind IN ('r', 'p') AND attname = %s AND NOT EXISTS """
    tracked = (
        "(SELECT FROM pg_trigger WHERE tgrelid = attrelid AND tgfoid = 'platform.set_updated_at'::regproc)"
    )
    indexed = "(SELECT FROM pg_index WHERE indrelid = attrelid AND indkey[0] = attnum)"
    assert scene.value(lacking + tracked, "updated_at") is None
    assert scene.value(lacking + indexed, "tenant_id") is None
