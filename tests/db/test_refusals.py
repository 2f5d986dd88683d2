"""Each refusal in the live schema has a message that can be translated."""

import re

import pytest

from countersign.db import refusals
from countersign.messages import Message, translate

BODIES = """SELECT pg_get_functiondef(oid) AS body FROM pg_proc
    WHERE pronamespace::regnamespace::text !~ '^(pg_|information_schema)' AND prokind IN ('f', 'p')
        AND proname <> 'refuse'"""
REFUSAL = re.compile(r"platform\.refuse\(\s*\d+,\s*'(\w+)'(?:::text)?,\s*((?:'[^']*'|[^;'])*)")
LITERAL = re.compile(r"'((?:[^']|'')*)'")


def sentences(sql):
    return [text.replace("''", "'") for text in LITERAL.findall(sql) if text.endswith(".")]


@pytest.fixture
def bodies(team):
    return [re.sub(r"--.*", "", row["body"]) for row in team.tamper(BODIES)]


def refusals_in(bodies):
    """Each refusal's code and English, with a stand-in for each of its details."""
    [obstacles] = [body for body in bodies if "FUNCTION agents.skill_obstacle(" in body]
    found = [match for body in bodies for match in REFUSAL.findall(body)]
    assert len(found) == sum(body.count("platform.refuse(") for body in bodies), (
        "A refusal's code is a literal."
    )
    for code, arguments in found:
        names = LITERAL.findall(arguments.partition("json_build_object(")[2])
        details = {name: ["a", "b"] if name == "tools" else 3 for name in names}
        for english in sentences(obstacles if "obstacle" in arguments else arguments) or [arguments]:
            yield code, english, details


def test_every_refusal_has_a_message(bodies):
    found = list(refusals_in(bodies))
    unknown = [refusal for refusal in found if not isinstance(refusals.message(*refusal), Message)]
    assert (len(found) > 30, unknown) == (True, []), "Add it to db/refusals.py, with its names as details."
    for refusal in found:
        assert re.search("[ء-ي]", translate(refusals.message(*refusal), "ar"))


def test_every_listed_sentence_is_still_raised(bodies):
    raised = {(code, english) for code, english, _ in refusals_in(bodies)}
    assert {(code, text) for code, texts in refusals.SENTENCES.items() for text in texts} - raised == set()


def test_no_function_holds_arabic(bodies):
    assert [body for body in bodies if re.search("[ء-ي]", body)] == []


def test_a_refusal_that_this_code_does_not_know_keeps_its_english():
    for code in ("from_a_later_release", "step_ceiling"):
        body = refusals.problem(403, code, "Not now.", {}).body_in("ar")
        assert (body.code, body.message) == (code, "Not now.")
