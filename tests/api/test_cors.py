import pytest

from countersign import handlers
from countersign.api import rest
from tests.support.clients import HTTP

ALLOWED = "https://app.example"
ALLOW_ORIGIN = "access-control-allow-origin"


@pytest.fixture
def allow(configure):
    def rebuild():
        rest.app.cache_clear()
        handlers._rest.cache_clear()

    configure(ALLOWED_ORIGINS=f"http://localhost:3000,{ALLOWED}")
    rebuild()
    yield
    rebuild()


def preflight(person, origin, path="/ai-v2/chat/resume"):
    asked = {
        "Access-Control-Request-Method": "PUT",
        "Access-Control-Request-Headers": "authorization,idempotency-key,mcp-protocol-version,mcp-method,mcp-name",
    }
    return HTTP.options(person.http_url + path, headers={"Origin": origin, **asked})


def test_only_a_listed_origin_may_call_and_it_can_read_errors_too(allow, team):
    granted = preflight(team.admin, ALLOWED)
    assert (granted.status_code, granted.headers[ALLOW_ORIGIN]) == (200, ALLOWED)
    assert "access-control-allow-credentials" not in granted.headers
    for path, status in {"/objects": 200, "/members": 403, "/absent": 404}.items():
        answer = team.viewer.request("GET", path, {"Origin": ALLOWED})
        assert (answer.status_code, answer.headers[ALLOW_ORIGIN]) == (status, ALLOWED)

    assert preflight(team.admin, ALLOWED, "/mcp").status_code == 200
    exposed = team.viewer.request("POST", "/mcp", {"Origin": ALLOWED}).headers[
        "access-control-expose-headers"
    ]
    assert {"Mcp-Session-Id", "WWW-Authenticate"} <= set(exposed.split(", "))

    for origin in ("https://app.example.test", "http://app.example", "null"):
        assert ALLOW_ORIGIN not in preflight(team.admin, origin).headers
        assert ALLOW_ORIGIN not in team.admin.request("GET", "/objects", {"Origin": origin}).headers


def test_by_default_no_other_origin_may_call(team):
    assert ALLOW_ORIGIN not in preflight(team.admin, ALLOWED).headers
