import json

import pytest
from click.testing import CliRunner
from psycopg.errors import CheckViolation, InsufficientPrivilege

from countersign.cli import certifications as certification_command
from countersign.cli import evaluations as eval_command
from countersign.cli.remote import evaluations as remote
from tests.support.clients import refusal
from tests.support.evaluations import evaluate, move, start, suite, workspaces

FORGE = """INSERT INTO agents.skill_certification
        (eval_run_id, agent_identity_id, skill_version_id, model_version_id, evaluation_suite_version_id,
         toolset_version_id, environment, result)
    SELECT id, {agent}, {skill}, model_version_id, eval_suite_version_id,
        (SELECT id FROM agents.toolset_version LIMIT 1), 'staging', 'pass'
    FROM agents.agent_eval_run run WHERE id = %(run)s RETURNING id"""
OTHER_SKILL = "(SELECT id FROM agents.skill_version WHERE id <> run.skill_version_id LIMIT 1)"


@pytest.fixture
def no_platform_certification(team):
    """An operator revokes those for `units`, of which other tests may have left several. They are put back."""
    issued = team.operator.get("/certifications", agent="units")["items"]
    ids = [certification["id"] for certification in issued if certification["valid"]]
    assert ids
    for path in (f"/certifications/{revoked}/revoke" for revoked in ids):
        assert refusal(team.admin.post, path, reason="Not mine").status == 403
        assert not team.operator.post(path, reason="Edits the wrong field")["valid"]
    yield
    team.tamper(
        """UPDATE agents.skill_certification SET revoked_at = NULL, revocation_reason = NULL
        WHERE id = ANY (%(ids)s::uuid[])""",
        ids=ids,
    )


def error_of_a_turn(team, invocations):
    turn = team.admin.chat("hello")
    invocations.run()
    return (team.admin.get(f"/tasks/{turn['task_id']}")["error"] or {}).get("code")


def test_an_uncertified_skill_runs_in_its_evaluation_and_then_where_it_was_certified(
    team, new_team, no_platform_certification, model, invocations
):
    other = new_team()
    model.will(*move())
    run = start(team)
    assert error_of_a_turn(team, invocations) == "skill_unavailable"
    [closed] = workspaces(team)
    assert not team.tamper(
        "SELECT id FROM identity.agent_identity WHERE tenant_id = %(id)s AND agents.is_certified(id, %(skill)s)",
        id=closed["id"],
        skill=run["skill_version_id"],
    )

    assert refusal(other.admin.post, "/certifications", run=run["id"]).status == 404
    issued = team.admin.post("/certifications", run=run["id"], valid_for_days=30)
    assert (issued["agent"], issued["model"], issued["score"], issued["valid"]) == (
        "units",
        "scripted",
        1,
        True,
    )
    assert issued["expires_at"] > issued["certified_at"]
    assert team.admin.post("/certifications", run=run["id"]) == issued
    assert team.admin.post("/certifications", run=run["id"], valid_for_days=30) == issued
    shorter = refusal(team.admin.post, "/certifications", run=run["id"], valid_for_days=7)
    assert shorter.code == "already_certified"
    assert error_of_a_turn(team, invocations) is None
    assert error_of_a_turn(other, invocations) == "skill_unavailable"

    path = f"/certifications/{issued['id']}/revoke"
    assert refusal(other.admin.post, path, reason="Theirs").status == 404
    assert refusal(team.sales.post, path, reason="Mine").status == 403
    revoked = team.admin.post(path, reason="It erred")
    assert team.admin.post(path, reason="Again") == revoked
    assert error_of_a_turn(team, invocations) == "skill_unavailable"
    assert refusal(team.admin.post, "/certifications", run=run["id"]).code == "certification_lapsed"


def test_only_a_passed_run_of_a_whole_suite_certifies_and_only_what_it_ran(team, model, invocations):
    def forge(run, agent="agent_identity_id", skill="skill_version_id"):
        return team.sql(FORGE.format(agent=agent, skill=skill), run=run["id"])

    model.will(*move(), *move(), *move("Abha"))
    passed = evaluate(team, invocations)
    for run in [
        evaluate(team, invocations, suite(2), cases=["move-1"]),
        evaluate(team, invocations),
        start(team),
    ]:
        assert refusal(team.admin.post, "/certifications", run=run["id"]).code == "run_not_passed"
        with pytest.raises(InsufficientPrivilege):
            forge(run)
    for change in [{"agent": "NULL"}, {"skill": OTHER_SKILL}]:
        with pytest.raises(InsufficientPrivilege):
            forge(passed, **change)
    assert forge(passed)

    with pytest.raises(CheckViolation):
        team.sql(
            """UPDATE platform.tenant SET (eval_run_id, host_id, host_agent_id)
                = (SELECT id, tenant_id, agent_identity_id FROM agents.agent_eval_run LIMIT 1) RETURNING id"""
        )


def test_the_commands_publish_run_certify_and_revoke(team, model, tmp_path, monkeypatch):
    def invoke(module, *args):
        server = ["--url", team.admin.http_url, "--token", team.admin.token]
        return CliRunner(catch_exceptions=False).invoke(module.command, [*server, *args])

    monkeypatch.setattr(remote, "POLL_SECONDS", 0.05)
    file = tmp_path / "suite.json"
    file.write_text(json.dumps(definition := suite()))

    model.will(*move())
    passed = invoke(eval_command, str(file), "--certify")
    assert passed.exit_code == 0
    assert "pass  move-1\nPassed: 1 of 1 cases passed with model scripted" in passed.output
    assert "Valid certification" in passed.output

    model.will(*move("Abha"))
    failed = invoke(eval_command, definition["name"], "--certify", "--revoke", "--json")
    assert (failed.exit_code, json.loads(failed.stdout)["passed"]) == (1, False)
    assert "Revoked certification" in failed.stderr
    assert invoke(certification_command).output.splitlines()[0].startswith("Revoked certification")

    stopped = invoke(eval_command, definition["name"], "--max-cost-cents", "1")
    assert (stopped.exit_code, "[cost_ceiling]" in stopped.output) == (1, True)
    assert invoke(eval_command, str(tmp_path / "none.json")).output.startswith("Error: Cannot read")
