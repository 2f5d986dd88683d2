"""The demo workspaces. Their companies and people are invented."""

from datetime import UTC, datetime, timedelta
from typing import Any

from countersign.agent import registry
from countersign.approvals.rules import editing
from countersign.approvals.rules.editing import NewRule
from countersign.db import Tx, transaction
from countersign.governance import provisioning
from countersign.identity import members, roles
from countersign.identity.callers import load_caller
from countersign.identity.members import MemberChanges
from countersign.identity.roles import Levels
from countersign.identity.tenants import TenantChanges, tenant_id
from countersign.worker import direct
from countersign.workspace.access import Workspace
from countersign.workspace.query.filters import Filter
from countersign.workspace.structure import Object, Structure

WORKSPACES = {
    "demo": TenantChanges(name="Demo", region="SA", time_zone="Asia/Riyadh"),
    "other": TenantChanges(name="Other", region="US", time_zone="America/Los_Angeles"),
}

# user: (workspace, role, name)
USERS = {
    "admin": ("demo", "admin", "Demo Admin"),
    "sales": ("demo", "sales", "Demo Sales"),
    "viewer": ("demo", "viewer", "Demo Viewer"),
    "other_admin": ("other", "admin", "Other Admin"),
}
MANAGER = {"manager": ("demo", "manager", "Demo Manager")}  # a data folder from release 1 has none
OPERATOR = "operator"

STAGES = ["Lead", "Proposal", "Negotiation", "Won", "Lost"]
OBJECTS: dict[str, dict[str, str | list[str]]] = {
    "Companies": {
        "Name": "text",
        "Industry": ["Retail", "Logistics", "Health"],
        "City": "text",
        "Website": "url",
    },
    "Contacts": {"Name": "text", "Email": "email", "Phone": "phone", "Job title": "text"},
    "Deals": {"Name": "text", "Amount": "currency", "Stage": STAGES, "Close date": "date"},
    "Salaries": {"Name": "text", "Salary": "currency"},
    "العميل": {"الاسم": "text", "المدينة": "text", "الجوال": "phone"},
}

# (source, its name for the relation, target): each source record's one target
LINKS = {
    ("Contacts", "Company", "Companies"): {
        "Layla Hassan": "Dune Freight",
        "Omar Nasser": "Oasis Clinics",
        "Maha Saleh": "Coral Market",
    },
    ("Deals", "Company", "Companies"): {
        "Fleet tracking": "Dune Freight",
        "Clinic renewal": "Oasis Clinics",
        "Warehouse audit": "Dune Freight",
        "Store rollout": "Coral Market",
        "Loyalty pilot": "Coral Market",
    },
    ("Deals", "Contact", "Contacts"): {
        "Fleet tracking": "Layla Hassan",
        "Clinic renewal": "Omar Nasser",
        "Store rollout": "Maha Saleh",
    },
}


def _records() -> list[tuple[str, str, list[Any]]]:
    def day(ahead: int) -> str:
        return str(datetime.now(UTC).date() + timedelta(days=ahead))

    return [
        ("admin", "Companies", ["Dune Freight", "Logistics", "Dammam", "https://dune.example"]),
        ("admin", "Companies", ["Oasis Clinics", "Health", "Riyadh", "https://oasis.example"]),
        ("sales", "Companies", ["Coral Market", "Retail", "Jeddah", "https://coral.example"]),
        ("admin", "Contacts", ["Layla Hassan", "layla@dune.example", "0500000001", "Fleet manager"]),
        ("admin", "Contacts", ["Omar Nasser", "omar@oasis.example", None, "Finance director"]),
        ("sales", "Contacts", ["Maha Saleh", "maha@coral.example", "0500000003", "Buyer"]),
        ("admin", "Deals", ["Fleet tracking", 120_000, "Negotiation", day(3)]),
        ("admin", "Deals", ["Clinic renewal", 45_000, "Proposal", day(20)]),
        ("admin", "Deals", ["Warehouse audit", 18_500, "Won", day(-12)]),
        ("sales", "Deals", ["Store rollout", 76_000, "Lead", day(45)]),
        ("sales", "Deals", ["Loyalty pilot", "9800.50", "Proposal", day(2)]),
        ("admin", "Salaries", ["Account manager", 18_000]),
        ("admin", "Salaries", ["Support engineer", 14_500]),
        ("admin", "العميل", ["مؤسسة الأمل", "الرياض", "0500000011"]),
        ("sales", "العميل", ["شركة النخيل", "جدة", "0500000012"]),
    ]


def seed() -> None:
    """Create the demo workspaces. One that exists is left as its users have made it."""
    for workspace, conventions in WORKSPACES.items():
        with transaction(tenant_id(workspace)) as tx:
            if tx.row("SELECT id FROM platform.tenant"):
                continue
            provisioning.save_workspace(tx, workspace, conventions)
            for user, (home, role, name) in USERS.items():
                if home == workspace:
                    members.save(
                        tx, user, MemberChanges(name=name, role=role, email=f"{user}@{home}.example")
                    )
            if workspace == "demo":
                fill(tx)
                connect(tx)
                _add_second_signature(tx)


def users() -> dict[str, tuple[str, str, str]]:
    """Return the users whom this stack has, each with their workspace, role and name."""
    with transaction(tenant_id("demo")) as tx:
        has_manager = tx.row("SELECT id FROM identity.actor WHERE external_id = 'manager'")
    return USERS | MANAGER if has_manager else USERS


def _add_second_signature(tx: Tx) -> None:
    """Add a manager for `sales`, and a rule that sends them its large discounts."""
    assert tx.tenant_id
    admin, sales = (load_caller(tx, members.actor_id(tx.tenant_id, user)) for user in ("admin", "sales"))
    team = Levels(read="team", create="team", update="team", delete="team")
    for user, (home, role, name) in MANAGER.items():
        roles.save(tx, sales.role.model_copy(update={"name": role, "levels": team}))
        members.save(tx, user, MemberChanges(name=name, role=role, email=f"{user}@{home}.example"))
        members.save(tx, "sales", MemberChanges(manager=user))
    discount = {"object": "Deals", "name": "Discount", "type": "percent"}
    direct.call(tx, admin, registry.find("create_field"), discount)
    rule = NewRule(object="Deals", filters=[Filter(field="Discount", op="gt", value=20)], manager=True)
    editing.save(Workspace(tx, admin, datetime.now(UTC)), "Discount over 20", rule, registry.all_tools())


def fill(tx: Tx) -> None:
    """Add the demo's objects and records to a workspace that has the members `admin` and `sales`."""
    assert tx.tenant_id
    callers = {user: load_caller(tx, members.actor_id(tx.tenant_id, user)) for user in ("admin", "sales")}
    for name, columns in OBJECTS.items():
        fields = [
            {"name": field, "type": kind}
            if isinstance(kind, str)
            else {"name": field, "type": "select", "options": kind}
            for field, kind in columns.items()
        ]
        direct.call(tx, callers["admin"], registry.find("create_object"), {"name": name, "fields": fields})
    for user, name, row in _records():
        values = dict(zip(OBJECTS[name], row, strict=True))
        direct.call(tx, callers[user], registry.find("create_record"), {"object": name, "values": values})
    hidden = {obj.id: Levels() for obj in Structure(tx).live(Object) if obj.name == "Salaries"}
    roles.save(tx, callers["sales"].role.model_copy(update={"object_levels": hidden}))


def connect(tx: Tx) -> None:
    """Add relations, links, a kanban and an object for automations to write to. Call `fill` first."""
    assert tx.tenant_id
    admin = load_caller(tx, members.actor_id(tx.tenant_id, "admin"))

    def call(tool: str, **args: Any) -> None:
        direct.call(tx, admin, registry.find(tool), args)

    for (source, name, target), links in LINKS.items():
        call(
            "create_relation",
            source_object=source,
            target_object=target,
            cardinality="many_to_one",
            name=name,
        )
        for record, linked in links.items():
            call("link_records", object=source, record=record, relation=name, add=[linked])
    call("create_view", object="Deals", name="Pipeline", type="kanban", group_by="Stage")
    call(
        "create_object",
        name="Tasks",
        fields=[{"name": "Name", "type": "text"}, {"name": "Due", "type": "date"}],
    )
