"""A task's status has one owner, and the manual draws all that it does."""

import re
from pathlib import Path

import countersign
from countersign.tasks import transitions
from tests.support.manual import ROOT

SETS_STATUS = re.compile(r"UPDATE agents\.agent_task\b(?:(?!\bWHERE\b).)*?(?:SET|,)\s+status\s*=", re.DOTALL)


def test_only_three_functions_change_a_tasks_status(team):
    functions = team.tamper("SELECT proname, prosrc FROM pg_proc")
    assert {row["proname"] for row in functions if SETS_STATUS.search(row["prosrc"])} == {
        "lease_task",
        "release_task",
        "end_task",
    }
    modules = Path(countersign.__file__).parent.rglob("*.py")
    assert [path for path in modules if SETS_STATUS.search(path.read_text(encoding="utf-8"))] == []


def test_the_manual_draws_each_transition():
    page = (ROOT / "docs/concepts/architecture.md").read_text(encoding="utf-8")
    labels = re.findall(r"--> \w+: ([\w, ]+)", page.partition("stateDiagram")[2].partition("```")[0])
    written = {
        name
        for name, value in vars(transitions).items()
        if getattr(value, "__module__", "") == transitions.__name__
    }
    assert {name for label in labels for name in label.split(", ")} == written
