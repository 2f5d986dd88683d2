"""What a user stores with a release, on top of the demo workspace. It uses only what release 1 offered."""

from .stack import eventually

FIELDS = {
    "Name": ({"type": "text", "required": True, "unique": True}, "برج الأمل"),
    "Notes": ({"type": "long_text"}, 'سطر أول\nA "second" line 🏗'),
    "Area": ({"type": "number"}, "-12345678901234567890.123456789"),
    "Price": ({"type": "currency", "currency": "KWD"}, "1999.125"),
    "Share": ({"type": "percent"}, "12.5"),
    "Open": ({"type": "boolean"}, False),
    "Start": ({"type": "date"}, "2024-02-29"),
    "Visit": ({"type": "datetime"}, "2025-03-01T23:30:00+03:00"),
    "Phase": ({"type": "select", "options": ["Plan", "Build", "مكتمل"]}, "مكتمل"),
    "Tags": ({"type": "multi_select", "options": ["Green", "Tall", "Old"]}, ["Green", "Tall"]),
    "Email": ({"type": "email"}, "site@amal.example"),
    "Phone": ({"type": "phone"}, "0500000021"),
    "Site": ({"type": "url"}, "https://amal.example/a?b=c"),
}
SUPPLIERS = "Name,Rating,Since\nAtlas,4.5,2020-01-31\nمصنع النور,3,2021-12-13\nZenith,,2019-06-15\n"
CHAT_TURNS = 14  # of four messages each, so that the default window of 40 leaves the first ones out


def store_work(admin):
    """Records, structure, people and background work, all finished. Returns what the tests refer to."""
    _projects(admin)
    _views(admin)
    _people(admin)
    file = admin.send("POST", "/files?name=suppliers.csv", content=SUPPLIERS.encode())["file"]
    admin.tool("import_records", object="Suppliers", file=file)
    changes = _history(admin)
    _automations(admin)
    fact = admin.send("POST", "/facts", {"kind": "feature", "name": "churn_risk", "value": 0.82})
    goal = {"goal": "set City of Dune Freight in Companies to Khobar", "cites": [fact["id"]]}
    background = admin.approve(admin.turn(admin.send("POST", "/tasks", goal)["id"]))
    assert background["changes"]
    eventually(lambda: not admin.get("/evidence", status="pending")["items"], "evidence to be archived")
    return {"file": file, **changes}


def store_conversations(admin):
    """A long conversation, and cards that are left waiting."""
    conversation = admin.chat("list objects")["conversation_id"]
    for turn in range(CHAT_TURNS):
        admin.chat("كم عدد سجلات العميل؟" if turn % 2 else "how many deals", conversation_id=conversation)
    approved = admin.approve(admin.chat("set Area of Depot in Projects to 75", conversation_id=conversation))
    waiting = {
        "record_card": admin.chat("set Amount of Clinic renewal in Deals to 50000"),
        "field_card": admin.chat("add a Budget field to Contacts"),
    }
    assert {turn["status"] for turn in waiting.values()} == {"awaiting_confirmation"}
    return {"conversation": conversation, "agent_change": approved["changes"][0]["change"], **waiting}


def win_deal(admin, deal):
    """Set off the trigger, and approve what its run proposes."""

    def runs():
        return {run["task_id"] for run in admin.get("/automations/runs", automation="Welcome")["items"]}

    earlier = runs()
    admin.tool("update_record", object="Deals", record=deal, values={"Stage": "Won"})
    [task_id] = eventually(lambda: runs() - earlier, "the trigger to fire")
    assert admin.approve(admin.turn(task_id))["changes"]


def _projects(admin):
    fields = [{"name": name, **settings} for name, (settings, _) in FIELDS.items()]
    admin.tool("create_object", name="Projects", description="المشاريع", fields=fields)
    for values in (
        {name: value for name, (_, value) in FIELDS.items()},
        {"Name": "Depot", "Area": 40, "Phase": "Build", "Open": True},
        {"Name": "Harbour", "Area": 900, "Phase": "Plan"},
        {"Name": "Kiosk", "Area": 6},
        {"Name": "Empty"},
    ):
        admin.tool("create_record", object="Projects", values=values)
    ends = {"source_object": "Projects", "target_object": "Companies"}
    admin.tool("create_relation", **ends, cardinality="many_to_many", name="Partners")
    partners = ["Dune Freight", "Coral Market"]
    admin.tool("link_records", object="Projects", record="برج الأمل", relation="Partners", add=partners)


def _views(admin):
    admin.tool(
        "create_view",
        object="Projects",
        name="Under way",
        filters=[
            {"field": "Phase", "op": "in", "value": ["Plan", "Build"]},
            {"field": "Area", "op": "gt", "value": 10},
            {"field": "Owner", "op": "eq", "value": "me"},
        ],
        sort=[{"field": "Area", "direction": "desc"}],
        columns=["Name", "Area", "Partners"],
    )
    in_jeddah = [{"field": "Partners.City", "op": "eq", "value": "Jeddah"}]
    admin.tool("create_view", object="Projects", name="جدة", type="kanban", filters=in_jeddah)
    admin.tool("update_table_config", object="Projects", widths={"Area": 120}, hidden={"Notes": True})


def _people(admin):
    slugs = {obj["name"]: obj["slug"] for obj in admin.get("/objects")["items"]}
    rights = {
        "permissions": ["automation.manage"],
        "levels": {"read": "all", "update": "own"},
        "object_levels": {slugs["Salaries"]: {}, slugs["Deals"]: {"read": "own"}},
    }
    admin.send("PUT", "/roles/auditor", rights)
    admin.send("PUT", "/members/noura", {"name": "نورة", "role": "auditor", "language": "ar"})
    admin.send("PUT", "/members/viewer", {"role": "auditor"})  # a demo user has a token to read with
    admin.tool("bulk_assign_records", object="Projects", records=["Empty"], owner="نورة")


def _history(admin):
    admin.tool("update_field_options", object="Projects", field="Tags", rename={"Tall": "High"})
    admin.tool("change_field_type", object="Contacts", field="Job title", type="select")
    mistake = admin.tool("update_record", object="Projects", record="Harbour", values={"Phase": "Build"})
    admin.tool("undo_change", change=mistake["change"])
    edit = admin.tool("update_record", object="Projects", record="Harbour", values={"Area": 950})
    deletion = admin.tool("delete_record", object="Projects", record="Kiosk")
    field_deletion = admin.tool("delete_field", object="Companies", field="Website")
    return {
        "edit": edit["change"],
        "deletion": deletion["change"],
        "field_deletion": field_deletion["change"],
    }


def _automations(admin):
    task = {"goal": "create a Tasks record with Name = Follow up", "action_target_object": "Tasks"}
    admin.tool("create_automation", name="Leap day", schedule="0 9 29 2 *", **task)
    won = [{"field": "Stage", "op": "eq", "value": "Won"}]
    admin.tool("create_automation", name="Welcome", object="Deals", filters=won, **task)
    win_deal(admin, "Fleet tracking")
