from concurrent.futures import ThreadPoolExecutor

from countersign.agent import roster
from countersign.db import transaction
from countersign.marketplace import assignments
from tests.support import background, marketplace
from tests.support.clients import eventually, refusal
from tests.support.marketplace import PROMPT, TOOLS, certify, deploy, list_entry, publish_skill, running
from tests.support.model import Stall, call

DEAL = {"object": "Deals", "record": "Clinic renewal"}


def edit(amount="7"):
    return call("update_record", **DEAL, values={"Amount": amount})


def amount(crm):
    return crm.admin.tool("get_record", **DEAL)["values"]["Amount"]


def status(team, turn):
    return team.admin.get(f"/tasks/{turn['task_id']}")["status"]


def test_a_deployed_agent_runs_only_once_certified_with_its_own_prompt_and_tools(crm, model):
    agent = deploy(crm)
    assert crm.admin.get(f"/deployments/{agent}")["status"] == "trial"
    assert "certification" in crm.admin.get(f"/agents/{agent}/skill")["obstacle"]
    assert refusal(crm.admin.put, f"/agents/{agent}/skill", is_enabled=True).code == "skill_unavailable"
    assert crm.admin.chat("hello", agent=agent)["error"]["code"] == "skill_unavailable"
    assert crm.admin.get(f"/deployments/{agent}")["status"] == "trial"
    assert not model.requests

    certify(crm, agent)
    assert crm.admin.put(f"/agents/{agent}/skill", is_enabled=True)["is_enabled"]
    assert crm.admin.get(f"/deployments/{agent}")["status"] == "active"
    model.will([call("delete_record", **DEAL), call("list_objects")], edit())
    paused = crm.admin.chat("set the clinic to 7", agent=agent)
    assert model.requests[0].instructions == f"{PROMPT}\n{roster.GROUND_RULES}"
    assert [tool.name for tool in model.requests[0].tools] == TOOLS
    assert ["unknown_tool" in str(result) for result in model.results] == [True, True]
    assert amount(crm) == "45000.00"
    assert crm.admin.approve(paused)["status"] == "completed"
    assert amount(crm) == "7.00"
    assert crm.sql(
        """SELECT DISTINCT skill_version_id::text, tenant_agent_deployment_id::text
        FROM ai.agent_execution JOIN agents.agent_task task ON task.id = agent_task_id"""
    ) == [
        {
            "skill_version_id": crm.admin.get(f"/agents/{agent}/skill")["skill_version_id"],
            "tenant_agent_deployment_id": crm.admin.get(f"/deployments/{agent}")["id"],
        }
    ]


def test_its_code_works_for_tasks_grants_and_the_kill_switch_in_its_workspace_alone(crm, new_team, model):
    agent, other = running(crm), new_team()
    assert [one["tool"] for one in crm.admin.get(f"/agents/{agent}/tools")["items"]] == TOOLS
    duties = crm.admin.get(f"/agents/{agent}/duties")["items"]
    assert {one["duty"]: one["authority_level"] for one in duties} == {
        "record.read": "needs_approval",
        "record.update": "needs_approval",
    }
    model.will(edit())
    task = crm.admin.post("/tasks", goal="tidy", agent=agent)
    eventually(lambda: crm.admin.get(f"/tasks/{task['id']}")["status"] == "awaiting_human")

    assert refusal(other.admin.chat, "hi", agent=agent).code == "unknown_agent"
    assert refusal(other.admin.get, f"/deployments/{agent}").status == 404
    crm.operator.post("/kill-switch", scope_type="skill", scope_ref=agent, directive="suspend")
    assert refusal(crm.admin.chat, "hi", agent=agent).code == "agent_stopped"
    crm.operator.post("/kill-switch", scope_type="skill", scope_ref=agent, directive="resume")
    crm.admin.post("/kill-switch", scope_type="agent_identity", scope_ref=agent, directive="kill")
    assert crm.admin.get(f"/tasks/{task['id']}")["status"] == "canceled"
    assert crm.admin.chat("hi")["status"] == "completed"


def test_a_pause_holds_cards_and_queued_tasks_until_the_resume(crm, model):
    agent = running(crm)
    model.will(edit())
    paused = crm.admin.chat("set it", agent=agent)
    crm.admin.post(f"/deployments/{agent}/pause")
    assert refusal(crm.admin.chat, "hi", agent=agent).code == "deployment_paused"
    assert refusal(crm.admin.post, "/tasks", goal="hi", agent=agent).code == "deployment_paused"
    assert refusal(crm.admin.approve, paused).code == "deployment_paused"

    assert crm.admin.post(f"/deployments/{agent}/resume")["status"] == "active"
    assert crm.admin.approve(paused)["status"] == "completed"
    assert amount(crm) == "7.00"


def test_a_run_that_is_paused_midway_goes_on_after_the_resume(crm, model, invocations):
    agent = running(crm)

    def pause_first(*_):
        crm.admin.post(f"/deployments/{agent}/pause")
        return call("get_record", **DEAL)

    model.will(pause_first)
    task = background.queue(crm, agent=agent)
    assert background.work(crm, task)["status"] == "pending"
    assert background.work(crm, task)["step_count"] == 1
    crm.admin.post(f"/deployments/{agent}/resume")
    assert background.work(crm, task)["status"] == "completed"
    assert "45000" in str(model.results)


def test_a_termination_cancels_its_work_and_a_new_deployment_starts_on_trial(crm, model):
    agent, stall = running(crm), Stall(then=edit("9"))
    crm.tamper(
        "UPDATE identity.agent_duty_grant SET authority_level = 'may_act_alone' WHERE tenant_id = %(tenant)s"
    )
    model.will(edit(), stall)
    waiting = crm.admin.chat("set it", agent=agent)
    with ThreadPoolExecutor() as pool:
        midway = pool.submit(crm.admin.chat, "set it again", agent=agent)
        stall.wait()
        assert crm.admin.post(f"/deployments/{agent}/terminate")["terminated_at"]
        stall.release()
    assert midway.result()["error"]["code"] == "deployment_terminated"
    assert (status(crm, waiting), amount(crm)) == ("canceled", "45000.00")
    for refused in (
        refusal(crm.admin.chat, "hi", agent=agent),
        refusal(crm.admin.post, f"/deployments/{agent}/resume"),
        refusal(crm.admin.put, f"/agents/{agent}/skill", is_enabled=True),
    ):
        assert refused.code == "deployment_terminated"

    assert crm.admin.post("/deployments", agent=agent)["status"] == "trial"
    assert not crm.admin.get(f"/agents/{agent}/skill")["is_enabled"]
    duties = crm.admin.get(f"/agents/{agent}/duties")["items"]
    assert {one["authority_level"] for one in duties} == {"needs_approval"}


def test_deploying_twice_changes_nothing(team):
    agent = running(team)
    assert refusal(team.admin.post, "/deployments", agent=agent).code == "already_deployed"
    assert team.admin.get(f"/agents/{agent}/skill")["is_enabled"]


def test_an_agent_does_not_run_without_a_required_tool(crm, model):
    agent = running(crm, required_tools=["update_record"])
    crm.admin.put(f"/agents/{agent}/tools/get_record", status="revoked")
    assert crm.admin.chat("hi", agent=agent)["status"] == "completed"
    for grant in ("tools/update_record", "duties/record.update"):
        crm.admin.put(f"/agents/{agent}/{grant}", status="suspended")
        assert crm.admin.get(f"/deployments/{agent}")["missing_tools"] == ["update_record"]
        assert refusal(crm.admin.chat, "hi", agent=agent).code == "required_tool_unavailable"
        crm.admin.put(f"/agents/{agent}/{grant}", status="active")

    lacking = publish_skill(crm, agent, ["get_record"])["version"]
    assert (
        refusal(crm.admin.put, f"/agents/{agent}/skill", version=lacking).code == "required_tool_unavailable"
    )
    assert (
        refusal(list_entry, crm, agent, required_tools=["update_record"]).code == "required_tool_unavailable"
    )


def test_a_spend_cap_counts_what_other_runs_have_reserved(team, model, configure):
    # A call reserves 10 cents and costs 1.
    configure(INPUT_TOKEN_PRICE=0, OUTPUT_TOKEN_PRICE=100_000, MODEL_MAX_TOKENS=100)
    agent, stall = running(team), Stall()
    team.admin.put(f"/deployments/{agent}", spend_cap_cents=11)
    model.will(stall)
    with ThreadPoolExecutor() as pool:
        pool.submit(team.admin.chat, "first", agent=agent)
        stall.wait()
        refused = team.admin.chat("second", agent=agent)
        stall.release()
    assert refused["error"]["code"] == "spend_cap"
    assert team.admin.chat("third", agent=agent)["status"] == "completed"
    assert team.admin.get(f"/deployments/{agent}")["spent_microcents"] == 2_000_000
    assert team.admin.chat("fourth", agent=agent)["error"]["code"] == "spend_cap"
    assert len(model.requests) == 2

    team.tamper(
        "UPDATE agents.agent_task SET completed_at = now() - interval '32 days' WHERE tenant_id = %(tenant)s"
    )
    assert team.admin.chat("next month", agent=agent)["status"] == "completed"


def test_a_workspace_moves_to_a_new_version_when_it_chooses_and_that_is_certified(team, model):
    agent = running(team)
    team.admin.put(f"/agents/{agent}/skill/policy", max_cost_cents=400)
    version = publish_skill(team, agent, ["get_record", "create_record"], prompt="Second.")["version"]
    list_entry(team, agent, required_tools=["create_record"])
    assert refusal(team.admin.put, f"/agents/{agent}/skill", version=version).code == "skill_unavailable"
    assert team.admin.get(f"/deployments/{agent}")["offered_version"] == version
    team.admin.chat("hi", agent=agent)
    assert model.requests[-1].instructions.startswith(PROMPT)

    certify(team, agent)
    assert team.admin.put(f"/agents/{agent}/skill", version=version)["is_enabled"]
    team.admin.chat("hi", agent=agent)
    assert model.requests[-1].instructions.startswith("Second.")
    assert [tool.name for tool in model.requests[-1].tools] == ["create_record", "get_record"]
    assert team.admin.get(f"/agents/{agent}/skill/policy") == {"max_concurrency": None, "max_cost_cents": 400}


def test_a_built_in_skill_has_a_switch_and_a_policy_but_no_choice_of_version(team, model, configure):
    configure(OUTPUT_TOKEN_PRICE=100_000)
    team.admin.put("/agents/units/skill", is_enabled=False)
    assert team.admin.chat("hi")["error"]["code"] == "skill_unavailable"
    team.admin.put("/agents/units/skill", is_enabled=True)
    team.admin.put("/agents/units/skill/policy", max_cost_cents=1)
    assert team.admin.put("/agents/units/skill/policy", max_concurrency=2)["max_cost_cents"] == 1
    assert team.admin.chat("hi")["error"]["code"] == "cost_ceiling"
    team.admin.put("/agents/units/skill/policy", max_cost_cents=None)
    assert team.admin.chat("hi")["status"] == "completed"
    assert refusal(team.admin.put, "/agents/units/skill", version="0" * 12).code == "built_in"


def test_a_skill_is_not_switched_on_below_its_entrys_least_autonomy(team):
    agent = deploy(team, min_autonomy_mode="needs_approval")
    certify(team, agent)
    team.admin.put(f"/agents/{agent}/duties/record.update", authority_level="draft_only")
    assert "record.update" in refusal(team.admin.put, f"/agents/{agent}/skill", is_enabled=True).message


def test_another_workspace_can_be_given_the_same_agent_and_version(team, new_team):
    agent, other = deploy(team), new_team()
    assigned = team.admin.get(f"/agents/{agent}/skill")
    publish_skill(team, agent, prompt="Second.")
    list_entry(team, agent)
    with transaction(other.id) as tx:
        assignments.mirror(tx, agent, assigned["skill_version_id"])
    assert other.admin.get(f"/agents/{agent}/skill") == assigned
    assert other.admin.get(f"/agents/{agent}/tools") == team.admin.get(f"/agents/{agent}/tools")


def test_the_workspaces_side_needs_agent_manage(team):
    agent = marketplace.deploy(team)
    for method, path in [
        ("GET", "/deployments"),
        *((method, f"/deployments/{agent}") for method in ("GET", "PUT")),
        *(("POST", f"/deployments/{agent}/{verb}") for verb in ("pause", "resume", "terminate")),
        *(
            (method, f"/agents/{agent}/{part}")
            for method in ("GET", "PUT")
            for part in ("skill", "skill/policy")
        ),
    ]:
        assert team.sales.request(method, path, json={}).status_code == 403, path
    assert refusal(team.sales.post, "/deployments", agent=agent).status == 403


def test_an_obstacle_is_in_the_reader_s_language(team):
    agent, reader = deploy(team), team.member("noor", role="admin", language="ar")
    [listed] = reader.get("/deployments")["items"]
    assert (
        listed["obstacle"]
        == reader.get(f"/agents/{agent}/skill")["obstacle"]
        == "ليس للمهارة اعتماد سارٍ لهذا الوكيل."
    )
