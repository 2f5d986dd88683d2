"""What the template must agree on with the code, the dev stack and the manual."""

import json
import re
import shlex
import tomllib

import pytest
from psycopg.conninfo import conninfo_to_dict

from countersign import logs
from countersign.api.websocket import ACTIONS
from countersign.local import functions, websocket_api
from countersign.tasks.invocations import SECONDS_FOR_A_STEP
from countersign.worker import workers
from tests.support.template import PSEUDO, ROOT, Deployment, source

LAYER = ROOT / "layers/core"
RUNNERS = ("chat", "resume", "scheduler")
CONNECTIONS_AT_8_ACU = 1669


@pytest.fixture(scope="module")
def deployed():
    return Deployment()


def test_every_frame_is_routed_as_on_the_dev_stack(deployed):
    routes = deployed.properties("WebSocketApi")["Routes"]
    expected = {
        action: websocket_api.ROUTES[action] for action in ACTIONS if action.isalnum()
    }  # as SAM requires
    expected |= dict.fromkeys(["$connect", "$disconnect", "$default"], "chat")
    assert routes == {key: {"FunctionArn": f"<{name.title()}Function.Arn>"} for key, name in expected.items()}


@pytest.mark.parametrize("name", RUNNERS)
def test_a_function_can_finish_a_run_and_waits_for_the_migration(deployed, name):
    function = deployed.function(name)
    assert function["Timeout"] == functions.TIMEOUT_SECONDS
    assert function["Timeout"] > workers.SECONDS_TO_TAKE_MORE + SECONDS_FOR_A_STEP
    assert function["RecursiveLoop"] == "Allow"
    assert deployed.resources[f"{name.title()}Function"]["DependsOn"] == "Migration"


def test_the_migration_runs_for_each_release_and_has_time_to_answer(deployed):
    migration, function = deployed.properties("Migration"), deployed.function("migrate")
    assert [migration["Release"]] == function["Layers"]
    assert migration["ServiceTimeout"] > function["Timeout"]


def test_a_new_stack_on_an_old_database_gets_a_login_of_its_own(deployed):
    _, [before, unique, after] = deployed.properties("ApplicationSecret")["GenerateSecretString"][
        "SecretStringTemplate"
    ]["!Join"]
    assert PSEUDO["AWS::StackId"] in str(unique)
    assert json.loads(f"{before}0b1f{after}") == {"username": "countersign_app_0b1f"}


def test_two_releases_side_by_side_fit_the_databases_connections(deployed):
    assert source()["Parameters"]["DatabaseMaxCapacity"]["MinValue"] >= 8
    most = sum(
        function["ReservedConcurrentExecutions"] * int(function["Environment"]["DATABASE_POOL_SIZE"])
        for function in map(deployed.function, (*RUNNERS, "sender"))
    )
    assert 2 * most < deployed.properties("DatabaseConnectionsAlarm")["Threshold"] < CONNECTIONS_AT_8_ACU


@pytest.mark.parametrize("setting", ["DATABASE_URL", "OWNER_DATABASE_URL"])
def test_the_database_is_verified_against_its_regions_roots(deployed, setting):
    environment = deployed.function("migrate")["Environment"]
    options = conninfo_to_dict(environment[setting])
    assert (options["sslmode"], options.get("sslrootcert")) == ("verify-full", None)
    assert re.fullmatch(
        r"https://truststore\.pki\.rds\.amazonaws\.com/([a-z]+-[a-z]+-\d)/\1-bundle\.pem",
        environment["DATABASE_ROOTS_URL"],
    )


@pytest.mark.parametrize(
    ("url", "accepted"),
    [
        ("postgresql://db.example/crm?sslmode=verify-full&sslrootcert=/opt/python/certifi/cacert.pem", True),
        ("postgresql://db.example/crm?sslrootcert=/opt/roots.pem&sslmode=verify-full", True),
        ("postgresql://db.example/crm?sslmode=require", False),
        ("postgresql://me:secret@db.example/crm?sslmode=verify-full", False),
    ],
)
def test_a_teams_own_database_must_be_verified_too(url, accepted):
    assert bool(re.fullmatch(source()["Parameters"]["DatabaseUrl"]["AllowedPattern"], url)) is accepted


def test_the_alarms_and_the_dashboard_watch_the_metrics_that_the_code_emits(deployed, configure, capsys):
    code = "".join(path.read_text() for path in (LAYER / "countersign").rglob("*.py"))
    service = deployed.function("chat")["Environment"]["POWERTOOLS_SERVICE_NAME"]
    configure(
        AWS_LAMBDA_FUNCTION_NAME="crm-chat", POWERTOOLS_SERVICE_NAME=service, OIDC_ISSUER="", OIDC_JWKS_URL=""
    )
    for metric in set(re.findall(r'(?:(?<![.\w])|logs\.)count\(\s*"(\w+)"', code)):
        logs.count(metric)
    emitted = set()
    for line in map(json.loads, capsys.readouterr().out.splitlines()):
        [group] = line["_aws"]["CloudWatchMetrics"]
        [[dimension]], [metric] = group["Dimensions"], group["Metrics"]
        emitted.add((group["Namespace"], metric["Name"], dimension, line[dimension]))

    alarms = deployed.of_type("AWS::CloudWatch::Alarm").values()
    watched = {(one["Namespace"], one["MetricName"], *one["Dimensions"][0].values()) for one in alarms}
    widgets = json.loads(deployed.properties("Dashboard")["DashboardBody"])["widgets"]
    drawn = {tuple(line[:4]) for widget in widgets for line in widget["properties"].get("metrics", [])}
    assert {one for one in watched if not one[0].startswith("AWS/")} == emitted
    assert {one for one in drawn if not one[0].startswith("AWS/")} <= emitted


def test_the_runbook_has_a_section_for_each_alarm(deployed):
    alarms = {
        one["AlarmName"].removeprefix("crm-") for one in deployed.of_type("AWS::CloudWatch::Alarm").values()
    }
    headings = re.findall(r"^### (.+)", (ROOT / "docs/how-to/runbook.md").read_text(), re.MULTILINE)
    assert {name for heading in headings for name in heading.split(", ")} == alarms


def test_the_guide_explains_each_parameter():
    assert source()["Parameters"].keys() <= set(
        re.findall(r"`(\w+)`", (ROOT / "docs/how-to/deploy.md").read_text())
    )


@pytest.mark.parametrize(("name", "protected", "instances"), [("dev", "false", 1), ("prod", "true", 2)])
def test_each_configuration_resolves(name, protected, instances):
    overrides = tomllib.loads((ROOT / "samconfig.toml").read_text())[name]["deploy"]["parameters"][
        "parameter_overrides"
    ]
    deployment = Deployment(**dict(pair.split("=", 1) for pair in shlex.split(overrides)))
    assert deployment.properties("Database")["DeletionProtection"] == protected
    assert len(deployment.of_type("AWS::RDS::DBInstance")) == instances
    assert len(deployment.of_type("AWS::EC2::NatGateway")) == instances


def test_full_queues_leave_the_scheduler_room_to_tick(deployed, team):
    [caps] = team.sql(
        """SELECT sum(max_concurrency) FROM agents.workload_class
        WHERE code IN ('background_agent_task', 'shadow_execution', 'long_running_integration', 'evaluation')"""
    )
    assert caps["sum"] < deployed.function("scheduler")["ReservedConcurrentExecutions"]


def test_an_openai_model_needs_its_servers_address():
    assert Deployment().broken_rules() == []
    assert Deployment(ModelProvider="openai").broken_rules() == ["OpenAiServer"]
    assert Deployment(ModelProvider="openai", OpenAiBaseUrl="https://llm.example/v1").broken_rules() == []


@pytest.mark.parametrize("name", RUNNERS)
def test_the_models_parameters_reach_each_function_that_calls_it(name):
    deployment = Deployment(ModelTimeoutSeconds=300, ModelOptions='{"top_k": 5}', ModelTools="get_record")
    variables = deployment.function(name)["Environment"]
    given = [variables[f"MODEL_{one}"] for one in ("TIMEOUT_SECONDS", "OPTIONS", "TOOLS")]
    assert given == [300, '{"top_k": 5}', "get_record"]


def test_options_that_lost_their_quotes_to_a_shell_are_refused():
    pattern = source()["Parameters"]["ModelOptions"]["AllowedPattern"]
    tried = ["", "{}", '{"top_k": 5}', "{top_k: 5}", "{"]
    assert [bool(re.fullmatch(pattern, one)) for one in tried] == [True, True, True, False, False]
