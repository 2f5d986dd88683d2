"""Read all that is stored, so that another version can be asked the same questions."""

import json

from .sample_data import FIELDS

# These describe the product, not what a user stored.
NOT_STORED = ("/tools", "/frames.json", "/client-config", "/catalog/", "/marketplace", "/eval-suites")

# An upgrade adds to these lists, so their items are matched by id. It certifies its own built-in skills.
GROWING = ("/certifications",)


def questions(admin, stored):
    """Each is a path, with a tool's arguments or with None for a GET."""
    return [(path, None) for path in _paths(admin, stored)] + [
        (f"/tools/{tool}", args) for tool, args in _tool_calls(admin)
    ]


def answers(users, asked):
    """The admin is asked everything. The others are asked for the lists and queries, where rights show."""
    return {
        f"{user} {path} {json.dumps(args, ensure_ascii=False) if args else ''}": _answer(client, path, args)
        for user, client in users.items()
        for path, args in asked
        if user == "admin" or path in ("/me", "/objects", "/approvals", "/tasks") or _is_listing(path, args)
    }


def _is_listing(path, args):
    return path == "/tools/query_data" and list(args) == ["object"]


def _paths(admin, stored):
    for path, methods in admin.get("/openapi.json")["paths"].items():
        if "get" in methods and "{" not in path and not path.startswith(NOT_STORED):
            yield path
    yield f"/files/{stored['file']}"
    for conversation in admin.get("/ai-v2/conversations")["items"]:
        yield f"/ai-v2/conversations/{conversation['conversation_id']}"
    for task in admin.get("/tasks")["items"]:
        yield f"/tasks/{task['id']}"
        yield f"/tasks/{task['id']}/events"
    for change in admin.tool("get_change_history", limit=25)["changes"]:
        yield f"/changes/{change['change']}/why"
    for evidence in admin.get("/evidence", status="verified")["items"]:
        yield f"/evidence/{evidence['id']}/envelope"
    yield "/automations/runs?automation=Welcome"


def _tool_calls(admin):
    for tool in ("list_objects", "list_relations", "list_automations", "list_members", "get_change_history"):
        yield tool, {}
    for name in (obj["name"] for obj in admin.get("/objects")["items"]):
        for tool in ("get_object_fields", "query_data", "list_views", "get_change_history"):
            yield tool, {"object": name}
        for view in admin.tool("list_views", object=name)["views"]:
            yield "query_data", {"object": name, "view": view["name"]}
        for record in admin.tool("query_data", object=name)["records"]:
            yield "get_record", {"object": name, "record": record["record"]}
    # Filters, sorts and searches read stored keys, which can go wrong while the values stay right.
    for field, value in admin.tool("query_data", object="Projects")["records"][0]["values"].items():
        if field in FIELDS:
            test = {"op": "contains", "value": value[0]} if isinstance(value, list) else {"value": value}
            yield "query_data", {"object": "Projects", "filters": [{"field": field, "op": "eq", **test}]}
    for field in ("Name", "Area", "Phase"):
        yield "query_data", {"object": "Projects", "sort": [{"field": field, "direction": "desc"}]}
    # Release 1 wrongly missed the records that link to a hit, so this asks for those that hold the word.
    yield "search_records", {"query": "الامل", "limit": 2}
    yield "aggregate_data", {"object": "Deals", "op": "sum", "field": "Amount", "group_by": "Stage"}


def _answer(client, path, args):
    response = client.http.request("GET" if args is None else "POST", path, json=args)
    if not response.is_success:
        # A mistyped question would get the same refusal from every version, and prove nothing.
        assert args is None or response.status_code in (403, 404), f"{path} {args}: {response.text}"
        return {"status": response.status_code, "code": response.json()["error"]["code"]}
    if "json" not in response.headers["content-type"]:
        return response.text
    answer = response.json(object_hook=_lasting)
    if path in GROWING:
        answer["items"] = {item["id"]: item for item in answer["items"]}
    if path == "/tools/search_records":
        return answer["records"]
    return answer


def _lasting(found):
    """Leave out what a restart changes: each start issues new tokens, and archives waiting evidence."""
    passing = ("status", "archived_at", "checked_at") if "content_hash" in found else ("token_expires_at",)
    return {key: value for key, value in found.items() if key not in passing}
