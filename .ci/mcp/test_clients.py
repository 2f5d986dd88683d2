"""The official clients, each in a process of its own. They hold every result against its tool's output schema."""

import json
import subprocess
from urllib.parse import urlencode

import pytest
from werkzeug import Response
from werkzeug.utils import redirect

from countersign.agent import registry
from countersign.agent.tooling import Tier
from tests.support.cards import amounts, set_amount
from tests.support.clients import Person, refusal
from tests.support.fake_oidc import challenge_of
from tests.support.loopback import serving
from tests.support.manual import ROOT, examples
from tests.support.mcp_client import decide, with_key

HERE, TOOLS = ROOT / ".ci/mcp", ROOT / ".tools"
PYTHON = [TOOLS / "mcp-python/bin/python", "-I"]
COMMANDS = {
    "python": [*PYTHON, HERE / "client.py"],
    "typescript": [TOOLS / "node/bin/node", "--input-type=module", "-e", (HERE / "client.mjs").read_text()],
}
DEALS = {"object": "Deals"}
READS = {
    "aggregate_data": {**DEALS, "op": "count", "group_by": "Stage"},
    "analyze_field": {**DEALS, "field": "Amount"},
    "draw_chart": {**DEALS, "group_by": ["Stage", "Close date"]},
    "export_records": DEALS,
    "find_duplicates": DEALS,
    "get_change_history": DEALS,
    "get_object_fields": DEALS,
    "get_record": {**DEALS, "record": "Clinic renewal"},
    "inspect_files": {"files": [{"file": "table.csv"}]},
    "list_automations": {},
    "list_members": {},
    "list_objects": {},
    "list_relations": {},
    "list_views": DEALS,
    "query_data": DEALS,
    "search_records": {"query": "Clinic"},
}


def follow(crm, language, **plan):
    """Run a client, and approve as the person whom its link reaches."""
    plan |= {"url": f"{crm.admin.http_url}/mcp", "reads": READS, "write": set_amount(7).arguments}
    crm.admin.upload(b"Name,Amount\nNew,5")
    before, deals = amounts(crm), crm.admin.tool("query_data", **DEALS)
    command = [*COMMANDS[language], json.dumps(plan)]
    with subprocess.Popen(command, cwd=TOOLS / "mcp", env={}, stdout=subprocess.PIPE) as client:
        link = json.loads(client.stdout.readline())
        assert amounts(crm) == before
        receipt = decide(crm.admin, link)["changes"]
        seen = json.loads(client.stdout.readline())
    assert (client.returncode, seen["revision"], seen["refused"]) == (0, plan["revision"], True)
    assert set(seen["tools"]) >= registry.all_tools().keys()
    assert seen["reads"]["query_data"] == deals
    assert (seen["outcome"]["status"], seen["outcome"]["changes"]) == ("applied", receipt)
    assert (amounts(crm)["Clinic renewal"], crm.count("approvals.approval_request")) == (7, 1)
    return link


def test_every_read_tool_is_called():
    assert READS.keys() == {name for name, tool in registry.all_tools().items() if tool.tier is Tier.READ}


@pytest.mark.parametrize("elicits", [True, False])
@pytest.mark.parametrize(
    ("language", "sdk", "revision"),
    [
        ("python", 2, "2026-07-28"),
        ("python", 2, "2025-11-25"),
        ("typescript", 2, "2026-07-28"),
        ("typescript", 2, "2025-11-25"),
        ("typescript", 1, "2025-11-25"),
    ],
)
def test_a_client_lists_reads_proposes_and_sees_the_outcome(crm, language, sdk, revision, elicits):
    follow(crm, language, key=with_key(crm.admin).token, sdk=sdk, revision=revision, elicits=elicits)


class AuthorizationServer:
    """The admin is signed in with it already. Its tokens are for the resource that the client names (RFC 8707)."""

    def __init__(self, crm):
        self.crm, self.asked, self.token = crm, None, None

    def respond(self, request):
        issuer = request.host_url.rstrip("/")
        match request.path:
            case "/.well-known/oauth-authorization-server":
                endpoints = {f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token")}
                offers = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
                return self.json(issuer=issuer, **endpoints, **offers)
            case "/authorization":
                self.asked = request.args
                return redirect(
                    f"{self.asked['redirect_uri']}?{urlencode({'code': 'c', 'state': self.asked['state']})}"
                )
            case "/token" if challenge_of(request.form["code_verifier"]) == self.asked["code_challenge"]:
                self.token = self.crm.stack.issuer.token(
                    "admin", self.crm.name, iss=issuer, aud=self.asked["resource"]
                )
                return self.json(access_token=self.token, token_type="Bearer")
        return Response(status=404)

    def json(self, **body):
        return Response(json.dumps(body), mimetype="application/json")


def test_a_client_signs_in_by_oauth_and_its_token_cannot_decide(crm, configure):
    server = AuthorizationServer(crm)
    with serving(server.respond) as issuer:
        configure(OIDC_ISSUER=issuer)
        crm.admin.token = crm.stack.issuer.token("admin", crm.name, iss=issuer)
        oauth = {"issuer": issuer, "client_id": "desk"}
        link = follow(crm, "python", oauth=oauth, revision="2026-07-28", elicits=False)
    held = Person(crm.admin.http_url, crm.admin.ws_url, server.token)
    assert refusal(decide, held, link).message == "This token is for the MCP server only."


def test_the_manuals_example_prints_the_link_to_its_card(crm):
    [example] = examples("python", on="connect-over-mcp.md")
    environment = {"URL": crm.admin.http_url, "KEY": with_key(crm.admin).token}
    link = subprocess.check_output([*PYTHON, "-c", example.text], env=environment, text=True).strip()
    assert decide(crm.admin, {"url": link})["changes"]
