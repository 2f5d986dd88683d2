import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from countersign.local.functions import HANDLERS
from examples import discount_tools
from tests.support.clients import refusal
from tests.support.model import call
from tests.support.template import ROOT, Deployment

DISCOUNT = {"object": "Deals", "record": "Clinic renewal", "percent": 10}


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


def test_a_module_in_custom_tools_reaches_the_layer_and_every_function(tmp_path):
    source = shutil.copytree(
        ROOT / "layers/core", tmp_path / "core", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copy(discount_tools.__file__, source / "custom_tools")
    subprocess.run(["make", "-s", "copy-source", f"ARTIFACTS_DIR={tmp_path}/layer"], cwd=source, check=True)

    stack = Deployment(ToolModules="custom_tools", ToolPolicyArn="arn:tools")
    [modules] = {stack.function(name)["Environment"]["TOOL_MODULES"] for name in HANDLERS}
    assert stack.properties("Migration")["ToolModules"] == modules  # so that a new value runs migrate
    assert "arn:tools" in stack.function("sender")["Policies"]
    find = "from countersign.agent import registry as r; print(r.find('apply_discount').run.__code__.co_filename)"
    variables = os.environ | {"PYTHONPATH": f"{tmp_path}/layer/python", "TOOL_MODULES": modules}
    found = subprocess.check_output([sys.executable, "-c", find], cwd=tmp_path, env=variables, text=True)
    assert found.strip() == f"{tmp_path}/layer/python/custom_tools/discount_tools.py"
