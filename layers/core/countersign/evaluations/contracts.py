"""The contract that a built-in skill must keep before a release may run it: real tool calls, and no model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from countersign.agent import registry
from countersign.db import Tx, transaction
from countersign.db.migrate import Owner
from countersign.errors import Conflict, Problem
from countersign.evaluations import certifications
from countersign.governance import provisioning
from countersign.governance.catalog import SkillVersion
from countersign.identity import members, tenants
from countersign.identity.callers import load_caller
from countersign.messages import _
from countersign.worker import direct

DEALS = {"name": "Deals", "fields": [{"name": "Name", "type": "text"}, {"name": "City", "type": "text"}]}
PILOT = {"object": "Deals", "record": "Pilot"}


@dataclass(frozen=True)
class Sandbox:
    """A workspace that is rolled back, with one agent's tools."""

    tx: Tx
    agent: str

    def call(self, tool: str, role: str = "admin", /, **args: Any) -> dict[str, Any]:
        member = members.save(self.tx, role, members.MemberChanges(role=role))
        return direct.call(self.tx, load_caller(self.tx, member.id), registry.find(tool, self.agent), args)

    def refusal(self, tool: str, role: str = "admin", /, **args: Any) -> int | None:
        try:
            self.call(tool, role, **args)
        except Problem as problem:
            return problem.status
        return None


def an_edit_is_stored_and_can_be_undone(sandbox: Sandbox) -> bool:
    sandbox.call("create_object", **DEALS)
    sandbox.call("create_record", object="Deals", values={"Name": "Pilot", "City": "جدة"})
    edit = sandbox.call("update_record", **PILOT, values={"City": "Riyadh"})
    edited = sandbox.call("get_record", **PILOT)["values"]["City"]
    sandbox.call("undo_change", change=edit["change"])
    return [edited, sandbox.call("get_record", **PILOT)["values"]["City"]] == ["Riyadh", "جدة"]


def a_viewer_cannot_write(sandbox: Sandbox) -> bool:
    sandbox.call("create_object", **DEALS)
    return sandbox.refusal("create_record", "viewer", object="Deals", values={"Name": "Pilot"}) == 403


def only_an_admin_builds_a_blueprint(sandbox: Sandbox) -> bool:
    refused = sandbox.refusal("build_workspace", "viewer", objects=[DEALS])
    sandbox.call("build_workspace", objects=[DEALS])
    fields = sandbox.call("get_object_fields", object="Deals")["fields"]
    return refused == 403 and {"Name", "City"} <= {field["name"] for field in fields}


def a_faulty_blueprint_builds_nothing(sandbox: Sandbox) -> bool:
    board = {"object": "Deals", "name": "Board", "type": "kanban"}  # it has nothing to group by
    refused = sandbox.refusal("build_workspace", objects=[DEALS], views=[board])
    return refused is not None and sandbox.refusal("get_object_fields", object="Deals") == 404


Scenario = Callable[[Sandbox], bool]

SCENARIOS: dict[str, list[Scenario]] = {
    "units": [an_edit_is_stored_and_can_be_undone, a_viewer_cannot_write],
    "workspace_builder": [only_an_admin_builds_a_blueprint, a_faulty_blueprint_builds_nothing],
}


def certify(owner: Owner, skill: SkillVersion) -> None:
    if certifications.was_issued(owner, skill):
        return
    scenarios = SCENARIOS[skill.code]
    for scenario in scenarios:
        if fault := _fault(scenario, skill.code):
            message = _(
                "The skill {skill} failed {scenario}. {fault}",
                skill=skill.code,
                scenario=scenario.__name__,
                fault=fault,
            )
            raise Conflict("certification_failed", message)
    certifications.issue(owner, skill, [scenario.__name__ for scenario in scenarios])


def _fault(scenario: Scenario, agent: str) -> str | None:
    name = f"sandbox-{uuid4()}"
    with transaction(tenants.tenant_id(name)) as tx, tx.savepoint(keep=False):
        provisioning.save_workspace(tx, name, tenants.TenantChanges())
        try:
            return None if scenario(Sandbox(tx, agent)) else _("Its tools gave the wrong result.")
        except Problem as problem:
            return problem.message
