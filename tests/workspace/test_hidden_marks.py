"""Walk every tool and GET route as each role, looking for marks that it may not see.

A new tool, or a route with a new kind of parameter, fails here until it is given arguments.
"""

import json
from itertools import product
from urllib.parse import quote
from uuid import uuid4

from countersign.agent import registry
from tests.support.marks import (
    AUTOMATION,
    FIELD,
    HIDDEN_FIELDS,
    OBJECT,
    PERSONAL,
    RECORD,
    WORDS,
    Scene,
    marks_in,
    where,
)

EVERY_MARK = (RECORD, OBJECT, FIELD, AUTOMATION, WORDS, PERSONAL)
STRUCTURE = ["object.create", "object.update", "object.activate", "relation.update"]


def tool_calls(scene, changes):
    """Hidden things are named by slug, by number or by a part of their name, which invites a suggestion."""
    objects = [{"object": name} for name in ("Deals", "Companies", scene.vault, "zqobj")]
    deals, hidden = {"object": "Deals"}, {"object": scene.vault}
    records = [{**deals, "record": name} for name in ("#4", "#5", "#6", "Big", "zqrec")]
    records += [{"object": "Companies", "record": "Coral Market"}, {**hidden, "record": "#1"}]
    note, stage = {**deals, "field": "Note"}, {**deals, "field": "Stage"}
    fields = [
        note,
        stage,
        {**deals, "field": "zqobj"},
        {**hidden, "field": "zq"},
        {**deals, "field": "zqfld"},
    ]
    relations = [{**deals, "relation": name} for name in ("Company", "zqobj")]
    views = [{**deals, "view": name} for name in ("Shared", "Of one", "Costly", "Drawn", "zqmine", "zqobj")]
    automations = [{"automation": "zqauto"}, {"automation": "zqautoname"}]
    everything = where("Name", None, "not_empty")

    def each(calls, **more):
        return [{**one, **more} for one in calls]

    return {
        "aggregate_data": [{**deals, "op": "count", "group_by": by} for by in ("Name", "Company", "zqobj")],
        "analyze_field": [*fields, {**note, "as_type": "number"}],
        "export_records": [*objects, {**deals, "search": "zq"}],
        "find_duplicates": [*objects, {**deals, "fields": ["Note"]}, {**deals, "fields": ["zqfld"]}],
        "inspect_files": [{"files": [{"file": "table.csv", **one}]} for one in [{}, *objects]],
        "draw_chart": [
            *views,
            *({**deals, "group_by": ["Stage", by]} for by in ("Name", "Company", "zqfld")),
        ],
        "get_change_history": each([{}, {"source_type": "ai"}, *objects, *records], limit=50),
        "get_object_fields": objects,
        "get_record": records,
        "list_automations": [{}, *automations],
        "list_members": [{}],
        "list_objects": [{}, {"field": "zq"}],
        "list_relations": [{}, *objects],
        "list_views": [{}, *objects],
        "query_data": [*objects, *views, {**deals, "search": "zq"}, {**deals, "fields": ["Company.Name"]}],
        "search_records": [{"query": "zq"}, {"query": "Big"}],
        "build_workspace": [{"views": [{"object": "zqobj", "name": "New"}]}],
        "bulk_assign_records": [{**deals, "owner": "viewer", "filters": everything}],
        "bulk_update_records": [{**deals, "values": {"Note": "x"}, "filters": everything}],
        "change_field_type": [{**note, "type": kind} for kind in ("number", "select", "text")],
        "create_automation": [
            {"name": "New", "goal": "x", "action_target_object": "zqobj", "schedule": "0 9 * * *"}
        ],
        "create_field": each(objects, name="New", type="text", required=True),
        "create_object": [{"name": "zqobj", "fields": [{"name": "Name", "type": "text"}]}],
        "create_record": [{**deals, "values": {"Name": "x", key: "zqrec"}} for key in ("Company", "zqobj")],
        "create_relation": [
            {"source_object": "Deals", "target_object": "zqobj", "cardinality": "one_to_one"}
        ],
        "create_view": [{**deals, "name": "New", "filters": where("Company", "#4")}],
        "delete_automation": automations,
        "delete_field": fields,
        "delete_record": records,
        "delete_relation": relations,
        "delete_view": views,
        "email_report": each(views, schedule="0 9 * * *"),
        "import_records": [
            {**deals, "text": text, "match_on": "Name"}
            for text in ("Name,Company\nLoyalty pilot,Coral Market", "Name,zqobj\nx,y", "Name,Company\nx,#4")
        ],
        "link_records": [
            {"object": "Companies", "record": "Coral Market", "relation": "Deals", "add": [deal]}
            for deal in ("#5", "#6")
        ],
        "merge_records": [
            *({**deals, "keep": "#4", "merge": [other]} for other in ("#5", "#6", "zqrec")),
            {"object": "Companies", "keep": "Coral Market", "merge": ["#1"]},
        ],
        "toggle_field_status": each(fields, active=False),
        "toggle_object_status": each(objects, active=False),
        "toggle_relation_status": each(relations, active=False),
        "undo_change": [{"change": change} for change in changes],
        "update_automation": each(automations, active=False),
        "update_field": [{**note, "unique": True}, {**note, "required": True}],
        "update_field_options": [{**stage, "remove": ["Lost"]}, {**stage, "replace_with": {"Lead": "Won"}}],
        "update_object": each(objects, name="New"),
        "update_record": each(records, values={"Company": None}),
        "update_relation": each(relations, cardinality="one_to_one"),
        "update_table_config": [{**deals, "order": ["Name", "Stage"]}, {**deals, "order": ["zqobj"]}],
        "update_view": each(views, filters=[], columns=["Name"]),
    }


def parameters(team):
    def ids(table):
        return [str(row["id"]) for row in team.sql(f"SELECT id FROM {table}")]

    unknown = [str(uuid4())]
    return {
        "agent": ["units"],
        "automation": ["zqauto", "zqautoname"],
        "case_id": unknown,
        "change": ids("workspace.change ORDER BY position DESC LIMIT 48"),
        "confirmation_id": ids("approvals.approval_request"),
        "conversation_id": [
            one["conversation_id"] for one in team.admin.get("/ai-v2/conversations")["items"]
        ],
        "delivery_id": unknown,
        "erasure_id": unknown,
        "evidence_id": ids("agents.evidence_envelope LIMIT 2"),
        "fact_id": unknown,
        "file_id": [team.admin.post("/exports", object="Deals")["file"]],
        "incident_id": ids("agents.agent_incident"),
        "name": ["unknown"],
        "promotion_id": unknown,
        "run_id": ids("agents.agent_shadow_run"),
        "task_id": ids("agents.agent_task"),
        "webhook_id": unknown,
        "workspace": [team.name],
    }


def addresses(team, values):
    for path, methods in team.admin.get("/openapi.json")["paths"].items():
        if "get" in methods:
            needed = [one["name"] for one in methods["get"].get("parameters", []) if one.get("required")]
            for chosen in product(*(values[name] for name in needed)):
                given = dict(zip(needed, map(quote, chosen), strict=True))
                query = "&".join(
                    f"{name}={value}" for name, value in given.items() if f"{{{name}}}" not in path
                )
                yield path.format(**given) + f"?{query}" * bool(query)


def walk(person, calls, paths, conversations):
    """Yields each request with its answer."""

    def send(method, path, body=None):
        response = person.request(method, path, json=body)
        assert response.status_code < 500, (path, body, response.text)
        return f"{path} {json.dumps(body)}", response.text

    person.upload(b"Name,zqfld,zqobj\nBig,1,x")
    for name, tool in registry.all_tools().items():
        for args in calls[name]:
            yield send("POST", f"/tools/{name}" + "?dry_run=true" * (tool.action is not None), args)
    for path in paths:
        yield send("GET", path)
    for args in calls["query_data"][:9]:
        request, answer = send("POST", "/exports", args)
        yield request, answer
        if file := json.loads(answer).get("file"):
            yield send("GET", f"/files/{file}")
    with person.socket() as socket:
        for conversation in conversations:
            socket.send("subscribe", conversation_id=conversation, after=0)
            socket.send("ping")
            yield "frames", socket.until("pong")


def test_r1_r2_no_tool_route_export_or_frame_shows_a_role_what_is_hidden_from_it(crm, model, invocations):
    scene = Scene(crm, model, invocations)
    values = parameters(crm)
    calls, paths = tool_calls(scene, values["change"]), list(addresses(crm, values))

    def found_by(person):
        """Each mark, with the first request that was told it without having said it."""
        found = {}
        for request, answer in walk(person, calls, paths, values["conversation_id"]):
            found = dict.fromkeys(marks_in(answer) - marks_in(request), request) | found
        return found

    def member(name, permissions, writes="own", reads="own"):
        levels = {"read": reads, "create": writes, "update": writes, "delete": writes}
        hidden = {"object_levels": {scene.vault: {}}, "field_levels": HIDDEN_FIELDS}
        crm.admin.put(f"/roles/{name}", permissions=permissions, levels=levels, **hidden)
        return crm.member(name, role=name)

    roles = {
        "sales": (member("sales", []), EVERY_MARK),
        "viewer": (crm.viewer, (AUTOMATION, WORDS, PERSONAL)),
        "overseer": (member("overseer", ["agent.manage"]), EVERY_MARK),
        "builder": (member("builder", STRUCTURE, writes="all"), EVERY_MARK),
    }
    roles["manager"] = (member("manager", [], writes="team", reads="team"), EVERY_MARK)
    crm.admin.put("/members/sales", manager="manager")
    everything = {
        "permissions": [*STRUCTURE, "agent.manage"],
        "levels": {"read": "all", "update": "all", "delete": "all"},
    }
    crm.admin.put("/roles/auditor", **everything, field_levels=HIDDEN_FIELDS)
    roles["auditor"] = (crm.member("auditor", role="auditor"), (FIELD, AUTOMATION, WORDS, PERSONAL))
    leaks = [
        f"{role}: {mark} from {request}"
        for role, (person, hidden) in roles.items()
        for mark, request in found_by(person).items()
        if mark.startswith(hidden)
    ]
    assert not leaks, "\n".join(leaks)
    assert found_by(crm.admin).keys() == scene.planted
