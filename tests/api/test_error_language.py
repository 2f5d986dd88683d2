"""Every error is worded for its reader."""

import re

import pytest

from tests.support.clients import HTTP, refusal

MISSING = "/deployments/nobody"


def language(response):
    error = response.json()["error"]
    is_arabic = bool(re.search("[ء-ي]", error["message"]))
    assert is_arabic == ("english" in error.get("details", {}))
    return "ar" if is_arabic else "en"


def test_the_parameter_comes_before_the_member_s_language_and_that_before_the_browser_s(team):
    arabic = team.member("noor", role="admin", language="ar")
    assert language(arabic.request("GET", MISSING, {"Accept-Language": "en"})) == "ar"
    assert language(arabic.request("GET", f"{MISSING}?language=en")) == "en"
    assert language(arabic.request("GET", f"{MISSING}?language=xx")) == "ar"
    assert language(team.admin.request("GET", MISSING, {"Accept-Language": "ar"})) == "en"
    paused = team.admin.request("POST", f"{MISSING}/pause?language=ar")
    assert (paused.status_code, language(paused)) == (404, "ar")


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("ar-SA", "ar"),
        ("zu, en;q=0.5, AR;q=0.8", "ar"),
        ("en-GB,ar;q=0.9", "en"),
        ("ar;q=0, *", "en"),
        ("ar;q=high,,;", "en"),
    ],
)
def test_before_sign_in_the_browser_decides(stack, header, expected):
    for path in ("/me", "/nowhere"):
        response = HTTP.get(stack.gateway.http_url + path, headers={"Accept-Language": header})
        assert language(response) == expected
        assert response.json()["error"]["advice"].isascii()


def test_a_suspended_member_is_told_so_in_their_language(team):
    refused = refusal(team.member("sales", language="ar", status="suspended").get, "/me")
    assert (refused.code, refused.message) == ("member_suspended", "عضويتك في مساحة العمل هذه معلّقة.")


@pytest.mark.parametrize(
    ("path", "body", "fault", "arabic"),
    [
        ("/members/a", {"colour": 1}, "extra_forbidden", "هذا الحقل غير معروف"),
        ("/members/a", {"name": 1}, "string_type", "يجب أن تكون القيمة نصًا"),
        ("/members/a", {"name": "x" * 201}, "string_too_long", "يجب ألا يزيد النص على 200 حرف"),
        ("/members/a", {"status": "away"}, "literal_error", " أو "),
        ("/members/a", {"time_zone": "Mars"}, "value_error", "ليست منطقة زمنية معروفة"),
        ("/evidence/retention", {"min_retention_days": 0}, "greater_than_equal", "يجب ألا تقل القيمة عن 1"),
    ],
)
def test_bad_input_is_explained_in_arabic_and_named_for_a_form(team, path, body, fault, arabic):
    refused = refusal(team.member("admin", language="ar").put, path, **body)
    [field] = body
    assert arabic in refused.message and f"\N{FIRST STRONG ISOLATE}body.{field}" in refused.message
    limit = {"string_too_long": {"limit": 200}, "greater_than_equal": {"limit": 1}}.get(fault, {})
    assert refused.details["inputs"] == [{"path": f"body.{field}", "fault": fault, **limit}]
    assert refused.details["english"].isascii()


def test_the_database_s_refusal_is_translated_too(team):
    team.admin.post("/kill-switch", scope_type="agent_identity", scope_ref="units", directive="suspend")
    refused = refusal(team.member("admin", language="ar").post, "/eval-runs")
    assert (refused.code, refused.details["scope_type"]) == ("agent_stopped", "agent_identity")
    assert refused.message.startswith("أوقف مفتاح الإيقاف الوكيل")
