"""From a new stack to a signed-in chat, with the template's own user pool and settings."""

import io
import json
import socket
import sys
from types import SimpleNamespace
from uuid import uuid4

import pytest
from click.testing import CliRunner
from moto import mock_aws

from countersign import aws
from countersign.cli import bootstrap, login
from tests.support.clients import Person, refusal
from tests.support.cognito import Cognito
from tests.support.loopback import serving
from tests.support.template import Deployment
from tests.support.workspaces import sign_in

BROWSER = """
import sys

import httpx2

print("Opening in existing browser session.", flush=True)
visit = httpx2.Client(trust_env=False, follow_redirects=True, timeout=60).get
visit(f"http://127.0.0.1:{sys.argv[1]}/?code=planted&state=guess")  # the sign-in fails if this is accepted
visit(sys.argv[2]).raise_for_status()
"""


@pytest.fixture
def cognito(stack, monkeypatch, configure):
    with mock_aws(
        config={"core": {"passthrough": {"urls": [r"http://127\.0\.0\.1.*"]}, "reset_boto3_session": False}}
    ):
        pool = Cognito(monkeypatch, stack.gateway.http_url)
        with serving(pool.respond) as url:
            configure(**pool.settings(url))
            yield pool


@pytest.fixture
def run_bootstrap(stack, monkeypatch):
    def invoke(FunctionName, Payload):  # noqa: N803
        assert FunctionName == Deployment().function("migrate")["FunctionName"]
        return {"Payload": io.StringIO(json.dumps(stack.functions.call("migrate", json.loads(Payload))))}

    def run(workspace, admin, *options):
        lambda_only = SimpleNamespace(client=lambda service, config: SimpleNamespace(invoke=invoke))
        with monkeypatch.context() as patch:
            patch.setattr(aws, "session", lambda: lambda_only)
            arguments = [
                "--stack",
                "crm",
                "--workspace",
                workspace,
                "--admin",
                admin,
                "--operator",
                admin,
                *options,
            ]
            return CliRunner(catch_exceptions=False).invoke(bootstrap.command, arguments)

    return run


@pytest.fixture
def signed_in(stack, cognito):
    return lambda user, kind="IdToken": Person(
        stack.gateway.http_url, stack.gateway.ws_url, cognito.tokens(user)[kind]
    )


@pytest.fixture
def name():
    return f"w-{uuid4().hex[:12]}"


@pytest.fixture
def admin(name, signed_in, run_bootstrap):
    result = run_bootstrap(name, "admin@acme.test", "--operator", "ops@acme.test", "--region", "SA")
    assert result.exit_code == 0, result.output
    return signed_in("admin@acme.test")


@pytest.fixture
def run_login(stack, cognito, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    [default] = [option.default for option in login.command.params if option.name == "port"]
    cognito.callbacks = [url.replace(f":{default}/", f":{port}/") for url in cognito.callbacks]
    browser = tmp_path / "browser.py"
    browser.write_text(BROWSER)
    monkeypatch.setenv("BROWSER", f"{sys.executable} {browser} {port} %s")
    return lambda: CliRunner(catch_exceptions=False).invoke(
        login.command, ["--url", stack.gateway.http_url, "--port", str(port)]
    )


def test_the_first_admin_chats_and_is_no_operator(admin, name, cognito, model):
    assert cognito.emails == ["admin@acme.test", "ops@acme.test"]
    model.will("Hello.")
    with admin.socket() as connection:
        connection.send("chat", message="Hi", agent="units")
        assert connection.until("done")[-1]["turn"]["reply"] == "Hello."
    assert refusal(admin.get, f"/operator/workspaces/{name}").status == 403


def test_the_operator_gets_a_token_in_the_browser(admin, name, cognito, run_login, capfd):
    cognito.at_the_keyboard = "ops@acme.test"
    operator = Person(admin.http_url, None, run_login().stdout.strip())
    assert "browser session" not in capfd.readouterr().out
    assert operator.get(f"/operator/workspaces/{name}")["currency"] == "SAR"
    assert refusal(operator.get, "/objects").code == "not_a_member"
    operator.put(f"/operator/workspaces/{name}/members/second@acme.test", role="admin")
    assert cognito.emails[-1] == "second@acme.test"


def test_login_reports_the_issuers_refusal(run_login, configure):
    configure(OIDC_SCOPE="openid email")
    result = run_login()
    assert (result.exit_code, result.stdout, "refused: invalid_scope" in result.stderr) == (1, "", True)


def test_an_invitation_is_sent_again_only_until_the_login_is_used(admin, cognito, signed_in):
    for _ in range(2):
        admin.put("/members/new@acme.test", role="viewer")
    member = signed_in("new@acme.test")
    admin.put("/members/new@acme.test", role="sales")
    assert cognito.emails[2:] == ["new@acme.test"] * 2
    assert member.get("/objects")["items"] == []
    assert refusal(signed_in("new@acme.test", "AccessToken").get, "/objects").code == "invalid_token"


def test_a_refused_invitation_leaves_no_member_and_sends_nothing(admin, name, cognito, run_bootstrap):
    run_bootstrap(f"{name}-other", "rival@other.test")
    sent = list(cognito.emails)
    attempts = {
        ("rival@other.test", "viewer"): "login_taken",
        ("ops@acme.test", "viewer"): "login_taken",
        ("New@acme.test", "viewer"): "invalid_request",
        ("nobody", "viewer"): "invalid_request",
        ("new@acme.test", None): "invalid_request",
    }
    assert {key: refusal(admin.put, f"/members/{key[0]}", role=key[1]).code for key in attempts} == attempts
    assert [member["external_id"] for member in admin.get("/members")["items"]] == ["admin@acme.test"]
    assert cognito.emails == sent


def test_a_pool_that_fails_leaves_no_member(admin, configure):
    configure(USER_POOL_ID="eu-west-1_absent")
    assert refusal(admin.put, "/members/new@acme.test", role="viewer").code == "sign_in_unavailable"
    assert len(admin.get("/members")["items"]) == 1


def test_nobody_can_sign_up_or_write_their_own_workspace():
    deployment = Deployment()
    pool, client = deployment.properties("UserPool"), deployment.properties("UserPoolClient")
    claim = deployment.function("chat")["Environment"]["WORKSPACE_CLAIM"]
    assert pool["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"]
    assert {f"custom:{one['Name']}": one["Mutable"] for one in pool["Schema"]}[claim] is False
    assert claim in client["ReadAttributes"]
    assert client["WriteAttributes"] == ["locale"]


def test_with_another_issuer_bootstrap_can_be_repeated_and_makes_no_login(stack, name, run_bootstrap):
    outputs = {run_bootstrap(name, f"auth|{name}", "--name", "Acme").output for _ in range(2)}
    assert outputs == {f"auth|{name} is an admin of {name}, and auth|{name} is an operator.\n"}
    person = sign_in(stack, f"auth|{name}", name)
    assert person.get(f"/operator/workspaces/{name}")["name"] == "Acme"
    assert [member["role"] for member in person.get("/members")["items"]] == ["admin"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--region", "eu-west-1"], "region code"), (["--operator", "ops"], "email address")],
)
def test_bad_bootstrap_input_is_named_before_anything_is_sent(cognito, name, run_bootstrap, options, cause):
    result = run_bootstrap(name, "admin@acme.test", *options)
    assert (result.exit_code, cause in result.output, cognito.emails) == (1, True, [])
