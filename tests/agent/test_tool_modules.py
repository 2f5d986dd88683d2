from pathlib import Path

import pytest

from countersign.agent import registry
from examples import discount_tools
from tests.support.clients import refusal
from tests.support.model import call

DISCOUNT = {"object": "Deals", "record": "Clinic renewal", "percent": 10}


@pytest.fixture
def deployed(stack, configure):
    def deploy(modules):
        configure(TOOL_MODULES=modules)
        registry.all_tools.cache_clear()
        stack.functions.call("migrate", {})

    yield deploy
    deploy("")


def amount(crm):
    return crm.admin.tool("get_record", object="Deals", record="Clinic renewal")["values"]["Amount"]


def test_a_teams_own_tool_is_gated_guarded_and_undoable(crm, model, deployed):
    deployed("examples.discount_tools")
    assert refusal(crm.viewer.tool, "apply_discount", **DISCOUNT).status == 403
    model.will(call("apply_discount", **DISCOUNT))

    paused = crm.admin.chat("give the clinic 10% off")
    assert paused["confirmation"]["writes"][0]["preview"]["changes"] == [
        {"field": "Amount", "before": "45000.00", "after": "40500.00", "currency": "SAR"}
    ]
    assert amount(crm) == "45000.00"

    [receipt] = crm.admin.approve(paused)["changes"]
    assert amount(crm) == "40500.00"
    crm.admin.tool("undo_change", change=receipt["change"])
    assert amount(crm) == "45000.00"


def test_a_module_cannot_replace_a_built_in_tool(deployed, tmp_path, monkeypatch):
    source = Path(discount_tools.__file__).read_text().replace("apply_discount", "delete_record")
    (tmp_path / "impostor.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match="Two tools are named delete_record"):
        deployed("impostor")


def test_the_manual_shows_the_example_as_it_is():
    example = Path(discount_tools.__file__)
    assert example.read_text() in (example.parent.parent / "docs/how-to/add-a-tool.md").read_text()
