"""A walk through the whole console, and a workspace for it that has something on every page, all of it in Arabic."""

import re
from pathlib import Path
from types import SimpleNamespace

from countersign.automations import triggers
from countersign.evidence import archive
from tests.support import background
from tests.support.automations import started
from tests.support.model import call
from tests.support.rules import held

SCRIPT = Path(__file__).with_suffix(".js")
AXE = Path(__file__).parents[2] / ".tools/console/node_modules/axe-core/axe.min.js"

# All that an Arabic page may say in Latin letters.
NOT_ENGLISH = [
    r"\b(Countersign|API|MCP|CSV|XLSX|xlsx|Excel|JSON|UTC|SAR|USD|cron)\b",
    r"(IF|ROUND)\b",  # functions of a formula
    r"\b(admin|sales|viewer|operator)\b",  # the names with which a workspace's roles and the tests' users begin
    r"\bAsia/Riyadh\b",
    r"https?://\S*",
]

DEALS, COMPANIES = "الصفقات", "الشركات"


class Walk:
    """The scripts are evaluated over the debugging connection, so the page keeps its own policy."""

    def __init__(self, console, person, *, arabic=False, axe=False):
        self.console = console
        reads = [f"/tools/{tool['name']}" for tool in person.get("/tools")["items"] if tool["tier"] == "READ"]
        if axe:
            console.page.evaluate(f"() => {{ {AXE.read_text()} }}")
        options = {"reads": reads, "foreign": arabic and "[A-Za-z]{2}", "allowed": "|".join(NOT_ENGLISH)}
        console.page.evaluate(SCRIPT.read_text().rstrip(";\n"), options)

    def everywhere(self):
        self.console.page.evaluate("walk.everywhere()")

    def here(self, name):
        self.console.page.evaluate("name => walk.here(name)", name)

    def report(self):
        """What it met and found. The refusals that it asked for are no faults of the page."""
        found = SimpleNamespace(**self.console.page.evaluate("walk.report()"))
        faults = self.console.faults
        faults[:] = [fault for fault in faults if not re.search(r"responded with a status of 4\d\d", fault)]
        return found


def furnish(team, model):
    """The admin works in English, so what the server stored in their words must be put into Arabic too."""
    team.operator.put(f"/operator/workspaces/{team.name}", name="مؤسسة الأفق")
    for user, name in {"admin": "هدى", "sales": "سامي", "viewer": "ليلى"}.items():
        team.member(user, name=name)
    _add_structure(team.admin)
    _add_records(team)
    _add_agents_work(team, model)
    _add_settings(team)
    return team


def _add_structure(admin):
    fields = [
        {"name": "الاسم", "type": "text", "required": True},
        {"name": "المبلغ", "type": "currency"},
        {"name": "المرحلة", "type": "select", "options": ["عرض", "فوز"]},
        {"name": "الإغلاق", "type": "date"},
    ]
    admin.tool("create_object", name=DEALS, fields=fields)
    admin.tool("create_object", name=COMPANIES, fields=fields[:1])
    admin.tool("create_field", object=DEALS, name="الضعف", type="formula", formula="{المبلغ} * 2")
    admin.tool(
        "create_relation",
        source_object=DEALS,
        target_object=COMPANIES,
        name="الشركة",
        cardinality="many_to_one",
    )
    admin.tool("create_view", object=DEALS, name="اللوحة", type="kanban", group_by="المرحلة")
    admin.tool("create_view", object=DEALS, name="التوقعات", type="bar", op="count", group_by=["المرحلة"])
    admin.tool(
        "update_view", object=DEALS, view="اللوحة", filters=[{"field": "المبلغ", "op": "gt", "value": 0}]
    )
    admin.tool("change_field_type", object=COMPANIES, field="الاسم", type="long_text")


def _add_records(team):
    team.admin.tool("create_record", object=COMPANIES, values={"الاسم": "النخيل"})
    deal = {"الاسم": "توريد", "المبلغ": 500, "المرحلة": "عرض", "الإغلاق": "2031-01-10"}
    team.admin.tool("create_record", object=DEALS, values={**deal, "الشركة": "النخيل"})
    team.sales.tool("create_record", object=DEALS, values=deal)
    team.admin.post("/exports", object=DEALS)


def _add_agents_work(team, model):
    admin = team.admin
    common = {"goal": "راجع الصفقات", "action_target_object": DEALS}
    admin.tool("create_automation", name="أسبوعية", schedule="0 9 * * MON", **common)
    admin.tool("create_automation", name="متابعة", object=DEALS, event="updated", **common)
    admin.tool("update_record", object=DEALS, record="#1", values={"المرحلة": "فوز"})
    triggers.fire()
    model.will(call("update_record", object=DEALS, record="#1", values={"المبلغ": 600}), "تم")
    admin.approve(background.work(team, started(team)[0]["id"])["turn"])
    archive.store_new()
    model.will(call("create_record", object=DEALS, values={"الاسم": "صيانة"}))
    team.sales.chat("أضف صفقة صيانة")
    for directive in ("suspend", "resume"):
        admin.post("/kill-switch", scope_type="tenant", directive=directive)


def _add_settings(team):
    admin = team.admin
    limits = {"object_levels": {COMPANIES: {}}, "field_levels": {DEALS: {"المبلغ": "none"}}}
    admin.put("/roles/مدقق", levels={"read": "all"}, **limits)
    large = [{"field": "المبلغ", "op": "gt", "value": 1000}]
    admin.put("/approval-rules/الكبيرة", object=DEALS, filters=large, approver_role="admin")
    held(team.sales, "update_record", object=DEALS, record="#2", values={"المبلغ": 2000})
    admin.post("/api-keys", name="مزامنة", access="read")
