"""events/ is held to the template, and each event is served as under `sam local invoke`."""

import json
import re
import time
from pathlib import Path

import pytest
import yaml

from countersign.errors import Invalid
from countersign.local import sample_events
from countersign.local.functions import HANDLERS, Context
from countersign.tasks.invocations import SECONDS_FOR_A_STEP
from tests.support.workspaces import sign_in

ROOT = Path(__file__).parents[2]
EVENTS = {file.stem: json.loads(file.read_bytes()) for file in (ROOT / "events").glob("*.json")}


def template_routes():
    """(function, kind, route) for each way in that the template declares."""
    resources = yaml.load((ROOT / "template.yaml").read_text(), yaml.BaseLoader)["Resources"]
    for name, resource in resources.items():
        properties = resource.get("Properties", {})
        if resource["Type"] == "AWS::Serverless::WebSocketApi":
            yield properties["Auth"]["AuthArn"].removesuffix(".Arn"), "authorizer", "$connect"
            for route, target in properties["Routes"].items():
                yield target["FunctionArn"].removesuffix(".Arn"), "socket", route
        elif resource["Type"] == "AWS::Serverless::Function":
            yield name, "direct", None
        elif resource["Type"] == "AWS::ApiGatewayV2::Route":
            integration = resources[re.search(r"{(\w+)}", properties["Target"])[1]]["Properties"]
            yield re.search(r"{(\w+)\.Arn}", integration["IntegrationUri"])[1], "rest", properties["RouteKey"]


def route_of(name):
    event, function = EVENTS[name], sample_events.function_of(name)
    if "requestContext" not in event:
        return function, "direct", None
    kind = "authorizer" if "methodArn" in event else "rest" if "rawPath" in event else "socket"
    return function, kind, event["requestContext"]["routeKey"]


def test_there_is_an_event_for_every_route_and_function_and_no_other():
    assert set(map(route_of, EVENTS)) == set(template_routes())


@pytest.fixture
def invoke(crm, invocations, configure):
    """Carries ids from one answer to the next event. Fails a test that reached for a second Lambda."""
    me = crm.admin.get("/me")
    values = {
        "token": crm.admin.token,
        "actor_id": me["id"],
        "tenant_id": str(crm.id),
        "expires_at": str(2**32),
    }
    configure(AWS_SAM_LOCAL="true")

    def call(name, route=None, seconds=900, **fields):
        event = sample_events.with_route(EVENTS[name], route) if route else EVENTS[name]
        event = sample_events.filled(sample_events.with_fields(event, fields) if fields else event, values)
        function = name.partition("-")[0]
        if "rawPath" in event:
            answer = crm.stack.functions.request(function, event).result()
        else:
            answer = HANDLERS[function](event, Context(function, time.monotonic() + seconds))
        answer = sample_events.readable(json.loads(json.dumps(answer)))
        if turn := sample_events.turn_in(answer):
            values.update(sample_events.ids_of(turn))
        return answer

    yield call
    assert invocations.held == []


def kinds(answer):
    return [frame["type"] for frame in answer["frames"] if frame["type"] != "token"]


def test_a_socket_turn_runs_inline_and_its_frames_are_returned(crm, invoke):
    assert invoke("chat-authorize")["context"]["tenant_id"] == str(crm.id)
    assert invoke("chat-connect") == {"statusCode": 200}
    assert kinds(invoke("chat-ping")) == ["pong"]
    assert invoke("chat-default")["frames"][0]["error"]["code"] == "unknown_action"

    paused = invoke("chat")
    assert kinds(paused) == ["accepted", "confirmation", "done"]
    assert "Budget" not in crm.admin.field_names("Deals")
    done = invoke("resume")
    assert [change["label"] for change in done["frames"][-1]["turn"]["changes"]] == [
        "Add the field Budget to Deals"
    ]
    assert "".join(frame.get("text", "") for frame in done["frames"]) == done["frames"][-1]["turn"]["reply"]
    assert invoke("chat-run-task") == invoke("resume-run-task") == {}
    assert crm.admin.field_names("Deals").count("Budget") == 1

    assert kinds(invoke("chat-subscribe")) == kinds(paused) + kinds(done)
    assert crm.count("ai.subscription") == 1
    assert kinds(invoke("chat-watch-inbox")) == ["inbox"]
    invoke("chat-disconnect")
    assert crm.count("ai.subscription") == 0


def test_a_rest_turn_runs_inline_and_is_returned(crm, invoke):
    assert invoke("chat-rest")["body"]["status"] == "awaiting_confirmation"
    assert invoke("resume-rest")["body"]["status"] == "completed"
    assert "الميزانية" in crm.admin.field_names("العميل")
    assert "Deals" in [one["name"] for one in invoke("chat-rest-objects")["body"]["items"]]


def test_a_waiting_turn_is_canceled(invoke):
    invoke("chat")
    assert sample_events.turn_in(invoke("chat-cancel"))["status"] == "canceled"


def test_a_background_task_runs_inline(crm, invoke):
    task = invoke("chat-rest", route="POST /tasks", goal="how many deals")["body"]
    assert crm.admin.get(f"/tasks/{task['id']}")["status"] == "completed"


@pytest.mark.parametrize("later", ["scheduler", "scheduler-drain-queue"])
def test_a_turn_with_no_time_left_waits_for_the_scheduler(crm, invoke, later):
    assert kinds(invoke("chat", seconds=SECONDS_FOR_A_STEP)) == ["accepted"]
    assert crm.admin.get("/approvals")["items"] == []
    invoke(later)
    assert len(crm.admin.get("/approvals")["items"]) == 1


def test_migrate_finds_nothing_left_to_apply(stack):
    assert stack.functions.call("migrate", EVENTS["migrate"])["applied"] == []


def test_bootstrap_makes_a_workspace_that_its_admin_can_enter(stack):
    assert stack.functions.call("migrate", EVENTS["migrate-bootstrap"]) == {"logins": False}
    named = EVENTS["migrate-bootstrap"]["bootstrap"]
    assert sign_in(stack, named["admin"], named["workspace"]).get("/me")["role"] == "admin"


def test_an_event_is_not_sent_with_a_gap_in_it():
    with pytest.raises(Invalid, match="gave a confirmation_id"):
        sample_events.filled(EVENTS["resume"], {"conversation_id": "c", "tenant_id": "t"})
    with pytest.raises(Invalid, match="member of a workspace"):
        sample_events.filled(EVENTS["chat"], {"token": "the operator's"})
