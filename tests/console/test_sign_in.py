from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from countersign.local import demo
from tests.support.automations import set_deal
from tests.support.browser import page_of, press
from tests.support.clients import HTTP, Person, eventually
from tests.support.fake_oidc import CLIENT, FakeOidc, challenge_of


@pytest.fixture
def provider(team, stack, configure, tmp_path_factory):
    key_file = tmp_path_factory.getbasetemp() / "oidc-key.json"
    with FakeOidc(key_file, stack.gateway.http_url, team.name) as running:
        configure(**running.settings)
        yield running


def sign_in(console, path=""):
    press(console.open(path=path).page, "Sign in")


def test_the_code_flow_returns_to_the_page_renews_its_token_and_signs_out(provider, console):
    provider.seconds = 59  # so near its end that each use renews it
    sign_in(console, "#/inbox")
    expect(console.main).to_contain_text("Nothing waits for you")
    assert console.page.url == f"{console.url}/#/inbox"
    console.say("list objects")
    expect(console.chat.locator(".markdown")).to_be_visible()
    assert provider.granted[:2] == ["authorization_code", "refresh_token"]
    assert console.page.evaluate("localStorage.length") == 0

    press(console.page, "Sign out")
    expect(console.page.get_by_role("button", name="Sign in")).to_be_visible()
    assert (provider.sign_outs, console.page.evaluate("sessionStorage.length")) == (1, 0)


def test_an_answer_that_is_not_for_this_attempt_signs_nobody_in(provider, console):
    alert = console.page.get_by_role("alert")
    provider.tamper = {"state": "another"}
    sign_in(console)
    expect(alert).to_contain_text("not started here")

    elsewhere = {"response_type": "code", "client_id": CLIENT, "scope": "openid", "state": "s"}
    elsewhere |= {"code_challenge": challenge_of("v" * 43), "code_challenge_method": "S256"}
    answer = HTTP.get(
        f"{provider.url}/authorization", params={**elsewhere, "redirect_uri": f"{console.url}/"}
    )
    provider.tamper = {"code": dict(parse_qsl(urlsplit(answer.headers["Location"]).query))["code"]}
    press(console.page, "Sign in")
    expect(alert).to_contain_text("invalid_grant")
    console.was_refused(400)
    assert provider.granted == []


def test_someone_who_is_no_member_is_told_so(provider, console):
    provider.user = "stranger"
    sign_in(console)
    expect(console.page.get_by_role("alert")).to_contain_text("member")
    expect(console.page.get_by_role("button", name="Sign out")).to_be_visible()
    console.was_refused(403)


def test_the_dev_stack_offers_its_demo_users_each_with_their_own_rights(console):
    demo.seed()
    console.open().page.get_by_role("button", name="Demo Sales").click()
    console.go("Deals")
    expect(console.main.get_by_role("rowheader")).to_have_text(["#4", "#5"])
    for hidden in ("Salaries", "Members and roles", "Import a table"):
        expect(console.page.get_by_role("link", name=hidden)).to_have_count(0)
    expect(console.page).to_have_title("Deals · Countersign")

    console.go("Coral Market")
    expect(console.main.get_by_role("heading", level=1)).to_contain_text("Coral Market")
    expect(console.row("Maha Saleh").first).to_contain_text("maha@coral.example")


def test_the_socket_is_opened_again_with_a_new_token_before_its_own_expires(provider, console, crm):
    provider.seconds, opened = 33, []
    console.page.on("websocket", lambda socket: opened.append(socket.url))
    admin = Person(console.url, None, provider.token("admin"))
    sign_in(console, page_of(admin, "Deals"))
    expect(console.row("#1")).to_be_visible()
    eventually(lambda: console.page.wait_for_timeout(50) or len(set(opened)) >= 2)
    provider.seconds = 3600
    set_deal(admin, "#1", Name="Still followed")
    expect(console.row("#1")).to_contain_text("Still followed")


def test_a_renewal_that_is_refused_leads_to_sign_in_and_then_back_to_the_page(provider, console):
    provider.seconds = 59
    sign_in(console, "#/inbox")
    expect(console.main).to_contain_text("Nothing waits for you")
    provider.revoke()
    console.page.evaluate(
        "(token) => sessionStorage.session = JSON.stringify({ ...JSON.parse(sessionStorage.session), token })",
        provider.token("admin", seconds=-600),
    )
    console.go("Activity")
    press(console.page, "Sign in")
    expect(console.main.get_by_role("heading", level=1)).to_have_text("Activity")
    assert provider.granted.count("authorization_code") == 2
    console.was_refused(400)
    console.was_refused(401)


def test_signing_out_closes_the_socket_and_back_shows_nothing_of_the_workspace(provider, console, team):
    sign_in(console, "#/inbox")
    expect(console.main).to_contain_text("Nothing waits for you")
    assert team.count("ai.inbox_subscription") == 1
    press(console.page, "Sign out")
    expect(console.page.get_by_role("button", name="Sign in")).to_be_visible()
    eventually(lambda: team.count("ai.inbox_subscription") == 0)
    console.page.go_back()
    expect(console.page.get_by_role("button", name="Sign in")).to_be_visible()


def test_someone_who_is_invited_signs_in_with_their_role_until_they_are_suspended(
    provider, console, new_console
):
    sign_in(console, "#/people")
    press(console.main, "New member")
    console.dialog.get_by_label("User id").fill("nora@acme.test")
    console.dialog.get_by_label("Name").first.fill("Nora")
    console.dialog.get_by_label("Role").select_option("viewer")
    press(console.dialog, "Save")
    expect(console.row("Nora")).to_be_visible()

    provider.user, nora = "nora@acme.test", new_console()
    sign_in(nora)
    expect(nora.page.locator(".who")).to_contain_text("Nora")
    expect(nora.page.get_by_role("link", name="Members and roles")).to_have_count(0)

    press(console.main, "Edit Nora")
    console.dialog.get_by_label("May sign in").uncheck()
    press(console.dialog, "Save")
    expect(console.row("Nora")).to_contain_text("Suspended")
    nora.page.reload()
    expect(nora.page.get_by_role("alert")).to_contain_text("suspended")
    nora.was_refused(403)
