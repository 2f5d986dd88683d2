import json
from pathlib import Path
from uuid import uuid4

import pytest
from click.testing import CliRunner
from psycopg.errors import InsufficientPrivilege

from countersign.cli import catalog, deployments
from countersign.db import transaction
from countersign.errors import Forbidden
from countersign.marketplace import versions
from tests.support.clients import refusal
from tests.support.marketplace import TOOLS, certify, list_entry, publish, publish_skill, running

EXAMPLE = Path(__file__).parents[2] / "examples/deal_desk.toml"


def newest(team, kind, code):
    return team.admin.get(f"/catalog/{kind}", code=code)["items"][0]


def mark(team, kind, code, status, **more):
    version = newest(team, kind, code)["version"]
    return team.operator.put(f"/operator/catalog/{kind}/{code}/{version}", status=status, **more)


def test_a_version_is_its_content_and_a_new_one_supersedes_it(team):
    code = publish(team)
    first = newest(team, "skills", code)
    assert publish_skill(team, code, TOOLS[::-1]) == first
    second = publish_skill(team, code, required_duties={"record.update": "needs_approval"})
    assert (second["tools"], second["required_duties"]) == (TOOLS, {"record.update": "needs_approval"})

    page = team.operator.get("/catalog/skills", code=code, limit=1)
    rest = team.operator.get("/catalog/skills", code=code, cursor=page["next_cursor"])
    assert page["items"] + rest["items"] == [second, {**first, "superseded_by": second["version"]}]
    assert team.count(f"agents.skill_version_module WHERE skill_version_id = '{second['id']}'") == 1


def test_what_is_deprecated_goes_on_running_but_takes_no_new_use(team, new_team, model):
    code, other = running(team), new_team()
    assert mark(team, "skills", code, "deprecated")["deprecated_at"]
    assert team.admin.chat("hi", agent=code)["status"] == "completed"
    assert refusal(other.admin.post, "/deployments", agent=code).code == "version_withdrawn"
    mark(team, "skills", code, "published")

    toolset = mark(team, "toolsets", code, "deprecated")
    new = {"code": code, "description": "a", "prompt": "b", "toolsets": [f"{code}@{toolset['version']}"]}
    assert refusal(team.operator.post, "/operator/catalog/skills", **new).code == "version_withdrawn"
    list_entry(team, code, status="deprecated")
    assert refusal(other.admin.post, "/deployments", agent=code).code == "entry_deprecated"
    team.operator.send("DELETE", f"/operator/marketplace/{code}")
    assert code not in [entry["agent"] for entry in other.admin.get("/marketplace")["items"]]
    assert refusal(other.admin.post, "/deployments", agent=code).code == "unknown_entry"
    assert team.admin.chat("hi", agent=code)["status"] == "completed"


@pytest.mark.parametrize("kind", ["skills", "toolsets"])
def test_retiring_what_runs_takes_force_and_is_final(team, model, kind):
    code = running(team)
    assert refusal(mark, team, kind, code, "retired").code == "version_in_use"
    assert mark(team, kind, code, "retired", force=True)["retired_at"]
    assert "is retired" in team.admin.chat("hi", agent=code)["error"]["message"]
    assert not model.requests
    assert refusal(mark, team, kind, code, "published").code == "version_withdrawn"
    assert refusal(publish_skill, team, code).code == "version_withdrawn"


def test_a_skill_stops_when_any_of_its_toolsets_is_retired(team, model):
    first, second = publish(team, ["get_record"]), publish(team, ["get_record", "update_record"])
    team.operator.post(
        "/operator/catalog/skills", code=first, description="a", prompt="b", toolsets=[first, second]
    )
    list_entry(team, first)
    team.admin.post("/deployments", agent=first)
    certify(team, first)
    team.tamper(
        """UPDATE agents.skill_certification SET toolset_version_id = %(toolset)s WHERE skill_version_id = %(skill)s""",
        toolset=newest(team, "toolsets", first)["id"],
        skill=newest(team, "skills", first)["id"],
    )
    team.admin.put(f"/agents/{first}/skill", is_enabled=True)
    team.admin.chat("hi", agent=first)
    assert [tool.name for tool in model.requests[0].tools] == ["get_record", "update_record"]
    mark(team, "toolsets", second, "retired", force=True)
    assert team.admin.chat("hi", agent=first)["error"]["code"] == "version_retired"


def test_bad_input_names_its_fault_and_publishes_nothing(team):
    code, other = publish(team), publish(team)
    toolset = {"code": code, "description": "a", "tools": TOOLS}
    skill = {"code": code, "description": "a", "prompt": "b", "toolsets": [code]}
    before = [team.admin.get(f"/catalog/{kind}", code=code) for kind in ("toolsets", "skills")]
    for kind, body, expected in [
        ("toolsets", {**toolset, "tools": ["rm"]}, "unknown_tool"),
        ("toolsets", {**toolset, "tools": []}, "invalid_request"),
        ("toolsets", {**toolset, "code": "a@b"}, "invalid_request"),
        ("toolsets", {**toolset, "code": "units"}, "built_in"),
        ("skills", {**skill, "code": "schema_manager"}, "built_in"),
        ("skills", {**skill, "prompt": " "}, "invalid_request"),
        ("skills", {**skill, "toolsets": [f"{code}@1"]}, "unknown_version"),
        ("skills", {**skill, "required_duties": {"record.delete": "draft_only"}}, "invalid_request"),
        ("skills", {**skill, "required_duties": {"none": "draft_only"}}, "invalid_request"),
    ]:
        assert refusal(team.operator.post, f"/operator/catalog/{kind}", **body).code == expected, body
    assert [team.admin.get(f"/catalog/{kind}", code=code) for kind in ("toolsets", "skills")] == before
    assert refusal(list_entry, team, "units").code == "built_in"
    assert refusal(list_entry, team, "Desk", skill=code).code == "invalid_request"
    assert refusal(list_entry, team, code, skill=other).code == "skill_fixed"
    assert refusal(mark, team, "tools", "get_record", "retired").code == "version_in_use"


def test_only_an_operator_writes_the_catalog(team):
    code = publish(team)
    skill = newest(team, "skills", code)
    for method, path, body in [
        ("POST", "catalog/toolsets", {"code": code, "description": "a", "tools": TOOLS}),
        ("POST", "catalog/skills", {"code": code, "description": "a", "prompt": "b", "toolsets": [code]}),
        *(
            ("PUT", f"catalog/{kind}/{code}/1", {"status": "retired"})
            for kind in ("tools", "toolsets", "skills")
        ),
        ("PUT", f"marketplace/{code}", {"name": "a", "description": "b", "skill": code}),
        ("DELETE", f"marketplace/{code}", None),
    ]:
        assert team.admin.request(method, f"/operator/{path}", json=body).status_code == 403, path
    for path in ("/marketplace", "/catalog/tools", "/catalog/toolsets", "/catalog/skills"):
        assert refusal(team.sales.get, path).status == 403

    [operator] = team.sql("SELECT id FROM identity.operator LIMIT 1")
    retire = {"kind": "skill", "id": skill["id"], "status": "retired"}
    for tenant, actor in [(team.id, operator["id"]), (None, uuid4())]:
        with pytest.raises(Forbidden), transaction(tenant) as tx:
            versions.edit(tx, actor, "set_status", retire)
    with pytest.raises(InsufficientPrivilege), transaction(None) as tx:
        tx.defer("CALL agents.set_version_status('skill', %s, 'retired')", skill["id"])


@pytest.fixture
def run(team, tmp_path):
    tokens = {"admin": team.admin.token, "operator": team.operator.token}
    access = {"http_url": team.admin.http_url, "ws_url": team.admin.ws_url, "tokens": tokens}
    (tmp_path / "dev.json").write_text(json.dumps(access))

    def invoke(module, *args, typed=None):
        runner = CliRunner(env={"COUNTERSIGN_URL": None, "COUNTERSIGN_TOKEN": None}, catch_exceptions=False)
        return runner.invoke(module.command, [*args, "--data-dir", str(tmp_path)], input=typed).output

    return invoke


def test_the_commands_take_the_manuals_example_from_a_file_to_its_end(team, run):
    text = EXAMPLE.read_text()
    assert text in (EXAMPLE.parents[1] / "docs/advanced/marketplace.md").read_text()
    first = run(catalog, "publish", str(EXAMPLE), "--as", "operator")
    assert (
        run(catalog, "publish", "-", "--as", "operator", typed=text.replace("nothing else", "no more"))
        != first
    )
    assert run(catalog, "publish", str(EXAMPLE), "--as", "operator") == first
    skill = first.splitlines()[1].split()[1]
    assert f"deal_desk ({skill}) active" in run(catalog, "list", "marketplace")
    assert len(run(catalog, "list", "tools").splitlines()) == team.count("agents.tool_version")

    assert run(deployments) == "Nothing is deployed.\n"
    assert run(deployments, "deploy", "deal_desk", "--spend-cap", "500").endswith(
        "0.00 of 500 cents this month. The skill has no valid certification for this agent.\n"
    )
    assert "[skill_unavailable]" in run(deployments, "on", "deal_desk")
    certify(team, "deal_desk")
    assert run(deployments, "on", "deal_desk") == f"deal_desk: {skill} is on\n"
    assert "[version_in_use]" in run(catalog, "mark", "skills", skill, "retired", "--as", "operator")
    for action, status in [("pause", "paused"), ("resume", "active"), ("terminate", "terminated")]:
        assert run(deployments, action, "deal_desk").startswith(f"deal_desk {status},")
    assert "0.00 of 500 cents" in run(deployments, "deploy", "deal_desk")
    run(deployments, "on", "deal_desk")
    run(deployments, "off", "deal_desk")
    assert run(catalog, "mark", "skills", skill, "retired", "--as", "operator") == f"{skill} retired\n"
    assert run(deployments).startswith("deal_desk active but off,")


@pytest.mark.parametrize(
    "text", ["", "= 1", "skills = 1", "[skill.a]", "[skills]\na = 1", "[skills.a]\nb = 2020-01-01"]
)
def test_a_bad_file_is_one_line_of_error(run, text):
    [line] = run(catalog, "publish", "-", "--as", "operator", typed=text).splitlines()
    assert line.startswith("Error: ")
