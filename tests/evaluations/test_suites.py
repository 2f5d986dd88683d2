import pytest

from countersign.evaluations.judging import mismatch, says
from tests.support.clients import refusal
from tests.support.evaluations import PILOT, evaluate, move, start, suite


def test_a_published_version_never_changes_and_the_newest_is_the_default(team):
    one = suite()
    published = team.admin.post("/eval-suites", **one)
    assert team.admin.post("/eval-suites", **one) == published
    changed = suite(2, name=one["name"])
    assert refusal(team.admin.post, "/eval-suites", **changed).code == "suite_exists"
    assert refusal(team.admin.post, "/eval-suites", **suite(name="crm")).code == "suite_exists"

    team.admin.post("/eval-suites", **changed | {"version": "0"})
    assert len(team.admin.get(f"/eval-suites/{one['name']}")["cases"]) == 2
    fetched = team.admin.get(f"/eval-suites/{one['name']}", version="1")
    assert team.admin.post("/eval-suites", **fetched) == published
    page = team.admin.get("/eval-suites", limit=1)
    rest = team.admin.get("/eval-suites", cursor=page["next_cursor"])
    assert [(it["version"], it["built_in"]) for it in page["items"] + rest["items"]] == [
        ("0", False),
        ("1", False),
        ("2", True),
    ]


def test_a_suite_that_could_not_run_is_refused_with_the_cause(team):
    for case, cause in [
        ({"id": "same"}, "two cases have the id same"),
        ({"fixtures": ["leads"]}, "fixture leads"),
        ({"user": "Dana"}, "member Dana"),
        ({"setup": [{"tool": "list_objects"}] * 99}, "more than 100 setup calls"),
        ({"setup": [{"tool": "create_record"}]}, "Case move-1: object: Field required"),
        ({"expect": {"calls": [{"tool": ["get_record", "fly"]}]}}, "no tool"),
        (
            {"expect": {"data": [{"tool": "delete_record", "args": PILOT, "result": {"a": 1}}]}},
            "may only read",
        ),
        ({"expect": {"reply_have": ["x"]}}, "reply_have"),
    ]:
        refused = refusal(team.admin.post, "/eval-suites", **suite(2, case))
        assert (refused.status, cause in refused.message) == (422, True), refused.message


def test_cases_are_picked_by_id_or_tag(team, model, invocations):
    definition = suite(3)
    definition["cases"][0]["tags"] = ["quick"]
    model.will(*move(), *move())
    run = evaluate(team, invocations, definition, cases=["move-3", "quick"])
    assert [case["case_id"] for case in run["cases"]] == ["move-1", "move-3"]
    assert (run["passed"], run["whole_suite"]) == (True, False)
    assert refusal(start, team, cases=["move-9"]).code == "case_not_found"
    assert refusal(start, team, version="9").code == "suite_not_found"
    assert refusal(start, team, agent="nobody").code == "unknown_agent"


def test_a_setup_that_fails_ends_the_run_and_names_the_call(team, model, invocations):
    setup = [{"tool": "create_record", "args": {"object": "Leads", "values": {}}}]
    run = evaluate(team, invocations, suite(case={"setup": setup}))
    assert (run["status"], run["error"]["code"]) == ("failed", "invalid_suite")
    assert run["error"]["message"].startswith("Case move-1: setup call 3, create_record, failed.")


@pytest.mark.parametrize(
    ("pattern", "actual", "fault"),
    [
        ({"a": 5, "b": "أحمد"}, {"a": "5.00", "b": "احمد", "c": 1}, None),
        ({"a": [{}, {"b": None}]}, {"a": [{"x": 1}, {"b": None}]}, None),
        ({"a": [1]}, {"a": [1, 2]}, "a has 2 items, not 1"),
        ({"a": {"b": None}}, {"a": {}}, "a.b is missing"),
        ({"a": True}, {"a": 1}, "a is 1, not true"),
        ({"a": None}, {"a": "null"}, 'a is "null", not null'),
        ({"a": {}}, {"a": []}, "a is [], not {}"),
    ],
)
def test_patterns(pattern, actual, fault):
    assert mismatch(pattern, actual) == fault


def test_a_number_in_a_reply_must_stand_whole():
    assert all(says(reply, "1500") for reply in ["SAR 1,500.00", "١٬٥٠٠ ريال", "It is 1500."])
    assert not any(says(reply, "5") for reply in ["1,500", "5.2", "2.5", "#5", "15", "5,000"])
