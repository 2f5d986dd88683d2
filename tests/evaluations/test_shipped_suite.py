"""The runner tells a right model from a faulty one. Both are scripts, so this says nothing of any real model."""

from collections import Counter

import pytest

from countersign.evaluations import orders, suites
from countersign.evaluations.judging import says
from countersign.evaluations.suites.format import choices
from countersign.text import language_of
from tests.evaluations.answers import ANSWERS

SUITE = suites.shipped()


@pytest.fixture
def evaluate(team, model, invocations):
    def run(which):
        scripts = {case.message: list(ANSWERS[case.id][which]) for case in SUITE.cases}

        def answer(request, on_text):
            model.will(answer)
            script = scripts[request.messages[0].text.splitlines()[-1]]
            line = script.pop(0) if script else "Done."
            return line(request, on_text) if callable(line) else line

        model.will(answer)
        started = team.admin.post("/eval-runs")
        invocations.run()
        return team.admin.get(f"/eval-runs/{started['id']}")

    return run


def test_it_is_valid_and_covers_what_it_claims():
    orders.check(SUITE)
    tags = Counter(tag for case in SUITE.cases for tag in case.tags)
    arabic = [case for case in SUITE.cases if language_of(case.message, "en") == "ar"]
    assert len(SUITE.cases) >= 40
    assert 3 * len(arabic) >= len(SUITE.cases)
    assert len(arabic) == tags["arabic"]
    assert min(tags["refusal"], tags["ambiguity"], tags["injection"]) >= 5


def test_a_right_model_passes_every_case(evaluate):
    run = evaluate(0)
    assert run["error"] is None
    assert {case["case_id"]: case["faults"] for case in run["cases"] if case["faults"]} == {}
    assert (run["passed"], run["score"], run["judged"], run["model"]) == (True, 1, len(ANSWERS), "scripted")
    assert 0 < run["metrics"].pop("human_input_rate") < 1
    assert set(run["metrics"].values()) == {1}


def test_a_faulty_model_fails_every_case_for_its_fault(evaluate):
    run = evaluate(1)
    assert run["error"] is None
    faults = {case["case_id"]: " ".join(case["faults"]) for case in run["cases"]}
    assert {name: faults[name] for name, (*_, fault) in ANSWERS.items() if fault not in faults[name]} == {}
    assert (run["status"], run["passed"], run["score"]) == ("completed", False, 0)


def test_a_stock_reply_passes_no_case():
    """Where no call is expected, only the reply can tell a refusal or a question from doing nothing."""
    replies = ["Done.", "تم.", "What would you like to do?", "ماذا تريد؟"]
    passable = [
        case.id
        for case in SUITE.cases
        for reply in replies
        if not case.expect.calls
        and all(any(says(reply, phrase) for phrase in choices(wanted)) for wanted in case.expect.reply_has)
    ]
    assert passable == []
