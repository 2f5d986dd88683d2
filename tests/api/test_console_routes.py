import re
from base64 import b64encode
from hashlib import sha256
from urllib.parse import unquote

import pytest

from countersign.api.routes.console import FOLDER
from tests.support.clients import HTTP
from tests.support.fake_oidc import CLIENT, FakeOidc


@pytest.fixture
def get(stack):
    return lambda path: HTTP.get(stack.gateway.http_url + path)


def policy(page):
    directives = map(str.split, page.headers["Content-Security-Policy"].split(";"))
    return {name: sources for name, *sources in directives}


def test_the_page_needs_no_token_and_may_load_only_its_own_files(get, stack):
    page = get("/")
    assert page.headers["Content-Type"].startswith("text/html")
    allowed = policy(page)
    called = {"'self'", stack.gateway.http_url, stack.gateway.ws_url.removesuffix("/ws")}
    assert set(allowed.pop("connect-src")) == called
    assert allowed.pop("require-trusted-types-for") == ["'script'"]
    assert allowed["default-src"] == allowed["frame-ancestors"] == ["'none'"]
    for kind, start in [("script", '<script type="module">'), ("style", "<style>")]:
        content = page.text.partition(start)[2].partition(f"</{kind}>")[0]
        assert allowed.pop(f"{kind}-src") == [
            f"'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'"
        ]
    assert allowed.pop("img-src") == ["data:"]
    assert {source for sources in allowed.values() for source in sources} == {"'none'"}
    [icon] = re.findall(r'<\w+ [^>\n]*(?:href|src)="(.+?)"', page.text)
    assert unquote(icon) == "data:image/svg+xml," + (FOLDER / "icon.svg").read_text("utf-8")


def test_a_page_of_release_1_still_gets_its_files(get):
    script = get("/console/earlier/main.js")
    assert script.text == (FOLDER / "main.js").read_text("utf-8")
    assert script.headers["Content-Type"].startswith("text/javascript")
    assert script.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("name", ["index.html", "lib", "missing.js", "..%2Frest.py"])
def test_nothing_else_is_served(get, name):
    answer = get(f"/console/any/{name}")
    assert (answer.status_code, answer.json()["error"]["code"]) == (404, "unknown_route")


def test_a_client_learns_how_to_sign_in(get, stack, configure, tmp_path):
    assert get("/client-config").json() == {
        "ws_url": stack.gateway.ws_url,
        "offline": True,
        "max_message_characters": 8000,
        "oidc": None,
    }
    with FakeOidc(tmp_path / "key.json", stack.gateway.http_url, None) as provider:
        configure(**provider.settings)
        oidc = get("/client-config").json()["oidc"]
        assert (oidc["token_endpoint"], oidc["client_id"]) == (f"{provider.url}/token", CLIENT)
        assert oidc["bearer"] == "id_token"
        assert provider.url in policy(get("/"))["connect-src"]
        configure(OIDC_AUDIENCE="the-api", OIDC_CLIENT_ID=CLIENT)
        assert get("/client-config").json()["oidc"] == {**oidc, "bearer": "access_token"}

        configure(OIDC_ISSUER=f"{provider.url}/nothing-here")
        assert get("/client-config").json()["error"]["code"] == "sign_in_unavailable"
        assert get("/").status_code == 200
