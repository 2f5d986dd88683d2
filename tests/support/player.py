"""Random calls of every write tool. They run in one transaction, for speed, through the direct route's code."""

import random
from uuid import uuid4

from countersign.agent import registry
from countersign.agent.tooling import Tier
from countersign.db import transaction
from countersign.errors import Problem
from countersign.identity.callers import load_caller
from countersign.identity.members import actor_id
from countersign.worker import direct
from countersign.workspace.structure import Object, Structure

NAMES = ["Alpha", "Beta", "Gamma", "Delta", "عميل"]
OPTIONS = ["1", "2", "Red", "Blue"]
VALUES = {
    "text": ["1", "2", "Red", "red", "$1,200.50", "2026-03-25", None],
    "number": [1, 2, "3.5", None],
    "currency": [1, "0.10", None],
    "boolean": [True, False, None],
    "date": ["2026-03-25", "2027-01-01", None],
    "select": [],
    "multi_select": [],
}
CARDINALITIES = ["one_to_one", "one_to_many", "many_to_one", "many_to_many"]
FILES = [b"Title,Note\nAlpha,1\nBeta,Red\nOmega,\n", b"Title\nPsi\nChi\n", b"Title,People\nRho,#2\n"]


class Player:
    """Makes plausible calls against the workspace as it is. Those that are refused are simply skipped."""

    def __init__(self, tx, team, files, seed):
        self.tx, self.files, self.random = tx, files, random.Random(seed)
        self.caller = load_caller(tx, actor_id(team.id, "admin"))
        self.last_change = str(uuid4())

    def call(self, tool, /, **args):
        return direct.call(self.tx, self.caller, registry.find(tool), args)["change"]

    def attempt(self, tool, /, **args):
        try:
            return self.call(tool, **args)
        except Problem:
            return None

    def set_scene(self):
        fields = [
            {"name": "Title", "type": "text"},
            {"name": "Note", "type": "text"},
            self.spec("Kind", "select"),
        ]
        for name in ("Cars", "People"):
            self.call("create_object", name=name, fields=fields)
            for title, option in zip(NAMES[:3], OPTIONS, strict=False):
                self.call(
                    "create_record", object=name, values={"Title": title, "Note": option, "Kind": option}
                )
        self.call("create_relation", source_object="Cars", target_object="People", cardinality="many_to_many")
        self.call("link_records", object="Cars", record="#1", relation="People", add=["#1"])
        for name in ("Cars", "People"):
            self.call(
                "create_view", object=name, name="Ones", filters=[{"field": "Kind", "op": "eq", "value": "1"}]
            )
            self.call(
                "create_automation", name=name, goal="Tidy", action_target_object=name, schedule="0 9 * * *"
            )

    def play(self, tools):
        """Yields the tool and the change of each call that changed something."""
        for tool in tools:
            for _ in range(12):
                if change := self.attempt(tool, **self.calls()[tool]):
                    self.last_change = change
                    yield tool, change
                    break

    def spec(self, name, kind):
        return {"name": name, "type": kind, **({"options": OPTIONS[:3]} if "select" in kind else {})}

    def calls(self):
        pick, structure = self.random.choice, Structure(self.tx)
        obj, other = (pick([*structure.live(Object)[:2] * 3, *structure.live(Object)]) for _ in range(2))
        fields, name, flag = structure.fields(obj, inactive=True), pick(NAMES), pick([True, False])
        field = pick(fields[1:] or fields)
        choice = pick([one for one in fields if one.options] or fields)
        value = pick([option.name for option in field.options] or VALUES.get(field.type, [None]))
        side, view = (pick(found or [obj]) for found in (structure.sides(obj), structure.views(obj)))
        record, far = (f"#{self.random.randint(1, 4)}" for _ in range(2))
        on = {"object": obj.name}
        on_field, on_relation = {**on, "field": field.name}, {**on, "relation": side.name}
        filters = [
            {"field": field.name, "op": "not_empty"}
            if value is None
            else {"field": field.name, "op": "eq", "value": value}
        ]
        everything = [{"field": fields[0].name, "op": "not_empty"}]
        new_object = {
            "name": name,
            "fields": [{"name": "Title", "type": "text"}, self.spec("Kind", "select")],
        }
        relation = {
            "source_object": obj.name,
            "target_object": other.name,
            "cardinality": pick(CARDINALITIES),
        }
        automation = {"automation": pick(structure.automations() or [obj]).name}
        trigger = {**on, "filters": filters, "action_target_object": other.name}
        computed = [
            {"type": "formula", "formula": f'{{{field.name}}} & "!"'},
            {"type": "formula", "formula": f"LEN({{{side.name}}})"},
            {"type": "rollup", "relation": side.name, "op": "count"},
        ]
        old, heir = self.random.sample(OPTIONS, 2)
        option_edits = [
            {"add": [old]},
            {"rename": {old: name}},
            {"replace_with": {old: heir}},
            {"order": [old]},
        ]
        return {
            "build_workspace": {
                "objects": [new_object],
                "relations": [{**relation, "source_object": name}],
                "views": [{"object": name, "name": "Board", "type": "kanban"}],
            },
            "bulk_assign_records": {**on, "filters": everything, "owner": pick(["sales", "viewer"])},
            "bulk_update_records": {**on, "filters": everything, "values": {field.name: value}},
            "change_field_type": {**on_field, "type": pick(list(VALUES)), "on_failure": "clear"},
            "create_automation": {**trigger, "name": name, "goal": "Follow up"},
            "create_field": {
                **on,
                **pick([self.spec(name, pick(list(VALUES))), {"name": name, **pick(computed)}]),
            },
            "create_object": new_object,
            "create_record": {**on, "values": {fields[0].name: name, field.name: value}},
            "create_relation": relation,
            "create_view": {**on, "name": name, "filters": filters, "columns": [field.name, side.name]},
            "delete_automation": automation,
            "delete_field": on_field,
            "delete_record": {**on, "record": record},
            "delete_relation": on_relation,
            "delete_view": {**on, "view": view.name},
            "import_records": {"object": pick([obj.name, name]), "file": pick(self.files)},
            "link_records": {**on_relation, "record": record, pick(["add", "add", "remove"]): [far]},
            "merge_records": {**on, "keep": record, "merge": [far]},
            "toggle_field_status": {**on_field, "active": not field.active},
            "toggle_object_status": {**on, "active": not obj.active},
            "toggle_relation_status": {**on_relation, "active": flag},
            "undo_change": {"change": self.last_change},
            "update_automation": {**automation, **pick([{"name": name}, {"active": flag}, {"goal": name}])},
            "update_field": {
                **on_field,
                **pick(
                    [{"name": name}, {"unique": not field.unique}, {"required": flag}, {"default": value}]
                ),
            },
            "update_field_options": {**on, "field": choice.name, **pick(option_edits)},
            "update_object": {**on, **pick([{"name": name}, {"description": name}])},
            "update_record": {**on, "record": record, "values": {field.name: value}},
            "update_relation": {
                **on_relation,
                **pick([{"name": name}, {"cardinality": pick(CARDINALITIES)}]),
            },
            "update_table_config": {**on, "order": [field.name], "hidden": {field.name: flag}},
            "update_view": {**on, "view": view.name, **pick([{"name": name}, {"filters": filters}])},
        }


def write_tools():
    return [name for name, tool in registry.all_tools().items() if tool.tier is not Tier.READ]


def start_games(team):
    """For each seed, a player in a fresh scene, and every write tool in a random order."""
    files = [team.admin.upload(content, f"{index}.csv") for index, content in enumerate(FILES)]
    with transaction(team.id) as tx:
        Player(tx, team, files, 0).set_scene()

    def start(seeds):
        for seed in seeds:
            with transaction(team.id) as tx, tx.savepoint(keep=False):
                player = Player(tx, team, files, seed)
                tools = write_tools() + ["update_record", "link_records", "create_record"] * 2
                yield player, player.random.sample(tools, len(tools))

    return start
