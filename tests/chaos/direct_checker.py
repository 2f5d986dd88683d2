"""The checker's part for the shared object: direct edits, imports, changes of structure and undo."""

from collections import Counter, defaultdict
from typing import NamedTuple

# Each leaves nothing written. A field is not found once the change that named it has been undone.
CLEAN_REFUSALS = {"busy", "edit_conflict", "undo_conflict", "not_found"}

# The shared object's records and fields as they now are, in the form in which the history holds them.
THINGS = """
    SELECT id::text, state FROM (
        SELECT id, object_id, data || jsonb_build_object('owner', owner_id, 'deleted', deleted) AS state
        FROM workspace.record
        UNION ALL
        SELECT id, object_id, jsonb_build_object('name', name, 'deleted', deleted) FROM workspace.field) thing
    WHERE object_id IN (SELECT id FROM workspace.object WHERE name = 'Shared' AND tenant_id = ANY (%s::uuid[]))"""

ITEMS = """
    SELECT change.id::text AS change, source_type, undoes::text, kind, entity_id::text AS thing, before, after
    FROM workspace.change JOIN workspace.change_item item ON change_id = change.id
    WHERE entity_id = ANY (%s::uuid[]) ORDER BY change.position, item.position"""


class Findings(NamedTuple):
    lost: set
    doubled: set
    unapproved: set
    stuck: set
    made: Counter  # by tool
    refusals: Counter  # by error code


def check(database, tenants, events):
    things = dict(database.execute(THINGS, [tenants]).fetchall())
    items = database.execute(ITEMS, [list(things)]).fetchall()
    items_of, writers = defaultdict(list), defaultdict(list)
    for item in items:
        items_of[item.change].append(item)
        for value in item.after.values() if not item.undoes else ():
            writers[str(value)].append(item.change)

    calls = {event["key"]: event for event in events["called"]}
    answers = [(event["key"], event["answer"]) for event in events["answered"]]
    made = [(key, answer) for key, answer in answers if "error" not in answer]
    acknowledged = {answer["change"] for _, answer in made} | {one["change"] for one in events["furnished"]}
    doubled = {key for key, call in calls.items() if any(len(writers[word]) > 1 for word in call["words"])}
    doubled |= _repeated(key for key, _ in {(key, answer["change"]) for key, answer in made})
    copies = {change for key in doubled for word in calls[key]["words"] for change in writers[word]}
    return Findings(
        lost={key for key, answer in made if not _is_whole(calls[key], answer, items_of)}
        | _overwritten(things, items),
        doubled=doubled,
        unapproved={item.change for item in items if item.source_type == "user"} - acknowledged - copies,
        stuck=calls.keys() - {key for key, _ in answers},
        made=Counter(calls[key]["tool"] for key in dict(made)),
        refusals=Counter(answer["error"]["code"] for _, answer in answers if "error" in answer),
    )


def _repeated(keys):
    return {key for key, count in Counter(keys).items() if count > 1}


def _is_whole(call, answer, items_of):
    """Whether the change that a call was answered with holds all that it asked for."""
    items = items_of[answer["change"]]
    if call["tool"] == "undo_change":
        after = {item.thing: item.after for item in items}
        left = [
            item
            for item in items_of[call["args"]["change"]]
            if not _holds(after.get(item.thing, {}), item.before or {"deleted": True})
        ]
        return len(left) <= answer["kept"]
    if "expected" in call["args"]:  # it may replace only the value that its caller had seen
        seen = list(call["args"]["expected"].values())
        if any(list(item.before.values()) != seen for item in items):
            return False
    return bool(items) and set(call["words"]) <= {
        str(value) for item in items for value in item.after.values()
    }


def _overwritten(things, items):
    """Replay the history. Each write must begin where the last one ended, and the last must be what is stored."""
    states, broken, records = {}, set(), {item.thing for item in items if item.kind == "record"}
    for item in items:
        state = states.setdefault(item.thing, {})
        if not (_holds(state, item.before) if item.before is not None else not state):
            broken.add(item.thing)
        state.update(item.after)
    for thing, stored in things.items():
        replayed = states.get(thing, {})
        if not _holds(replayed, stored) or (thing in records and not _holds(stored, replayed)):
            broken.add(thing)
    return broken


def _holds(state, part):
    return all(state.get(key) == value for key, value in part.items())
