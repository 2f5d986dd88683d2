"""MCP's conformance suite, for each revision. Whatever is not excused must pass, and whatever is must fail."""

import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest
from werkzeug import Response

from countersign.agent import registry
from tests.support.loopback import serving
from tests.support.manual import ROOT
from tests.support.mcp_client import with_key

SUITE = [ROOT / ".tools/node/bin/node", ROOT / ".tools/mcp/node_modules/.bin/conformance", "server"]
OF_ONE_HOP = ("connection", "content-length", "transfer-encoding", "date", "server")


@pytest.fixture(autouse=True)
def suite_tools(crm, configure, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / ".ci/mcp")
    configure(TOOL_MODULES="suite_tools")
    registry.all_tools.cache_clear()
    yield
    registry.all_tools.cache_clear()


@pytest.fixture
def signed_in_url(crm, configure):
    """The suite cannot sign in, so it calls a relay that adds a key and changes nothing else."""
    key = with_key(crm.admin)

    def passed_on(headers):
        return {name: value for name, value in headers if name.lower() not in OF_ONE_HOP}

    def relay(request):
        headers = passed_on(request.headers) | {"Authorization": f"Bearer {key.token}"}
        # Not httpx2, which refuses to send the padded headers that the suite tries.
        with closing(HTTPConnection(key.http_url.removeprefix("http://"))) as gateway:
            gateway.request(request.method, "/mcp", request.get_data(), headers)
            answer = gateway.getresponse()
            return Response(answer.read(), answer.status, passed_on(answer.getheaders()))

    with serving(relay) as url:
        configure(ALLOWED_ORIGINS=url)
        yield f"{url}/mcp"


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_the_scenarios_that_apply_pass(signed_in_url, revision, tmp_path):
    excused = ROOT / ".ci/mcp/excused.yaml"
    options = ["--url", signed_in_url, "--suite", "all", "--spec-version", revision, "--output-dir", tmp_path]
    assert subprocess.run([*SUITE, *options, "--expected-failures", excused], env={}).returncode == 0
