"""Marked words, planted where lower roles may not look. A mark's prefix says what it is part of."""

import json
import re

from countersign.db import transaction
from countersign.local import demo
from tests.support import background
from tests.support.model import call

# Of a hidden record, object and field, of an automation, of the admin's own words, and of their personal view.
RECORD, OBJECT, FIELD, AUTOMATION, WORDS, PERSONAL = "zqrec", "zqobj", "zqfld", "zqauto", "zqsaid", "zqmine"
HIDDEN_FIELDS = {"Deals": {"zqfldcost": "none", "zqfldtier": "none"}, "Companies": {"zqfldrisk": "none"}}


def marks_in(value):
    return set(re.findall(r"zq(?:rec|obj|fld|auto|said|mine)[a-z]+", json.dumps(value).lower()))


def where(field, value, op="eq"):
    return [{"field": field, "op": op, "value": value}]


class Scene:
    """The demo's data, a hidden object, and the admin's hidden deal, which is #6."""

    def __init__(self, team, model, invocations):
        self.team, self.model, self.invocations = team, model, invocations
        self.planted = set()
        with transaction(team.id) as tx:
            demo.connect(tx)
        self._plant_object()
        self._plant_records()
        self._plant_fields()
        self._plant_automations()
        self._plant_agents_work()

    def do(self, tool, /, **args):
        self.planted |= marks_in(args)
        return self.team.admin.tool(tool, **args)["change"]

    def _plant_object(self):
        do, vault = self.do, "zqobjname"
        fields = [
            {"name": "zqobjtitle", "type": "text"},
            {"name": "zqobjgrade", "type": "select", "options": ["zqobjhigh", "zqobjlow"]},
            {"name": "zqobjgone", "type": "text"},
        ]
        do("create_object", name=vault, description="zqobjabout", fields=fields)
        [self.vault] = [
            one["slug"] for one in self.team.admin.get("/objects")["items"] if one["name"] == vault
        ]
        ends = {"source_object": "Deals", "target_object": vault, "cardinality": "many_to_one"}
        do("create_relation", **ends, name="zqobjlink", inverse_name="zqobjback")
        do("create_record", object=vault, values={"zqobjtitle": "zqobjrow", "zqobjgrade": "zqobjhigh"})
        do("update_record", object="Deals", record="Store rollout", values={"zqobjlink": "zqobjrow"})
        do("update_field_options", object=vault, field="zqobjgrade", rename={"zqobjlow": "zqobjleast"})
        do("undo_change", change=do("delete_field", object=vault, field="zqobjgone"))
        do("create_view", object=vault, name="zqobjview", filters=where("zqobjback.Stage", "Lead"))
        shared = {"object": "Deals", "columns": ["Name", "zqobjlink"]}
        do("create_view", **shared, name="Shared", filters=where("zqobjlink.zqobjtitle", "zqobjoperand"))
        inner = where("zqobjtitle", "zqobjinner")
        edit = do("update_view", object="Deals", view="Shared", filters=where("zqobjlink", inner, "some"))
        do("undo_change", change=edit)
        do("update_table_config", object="Deals", order=["Name", "zqobjlink"])
        beside = {"object": "Deals", "name": "Beside"}
        do("build_workspace", views=[beside, {"object": vault, "name": "zqobjbuilt"}])

    def _plant_records(self):
        do, deal = self.do, {"object": "Deals", "record": "#6"}
        do("create_field", object="Deals", name="Note", type="text")
        links = {"Company": "Coral Market", "Contact": "Maha Saleh"}
        do("create_record", object="Deals", values={"Name": "Big zqrectitle", "Note": "zqrecold", **links})
        do("undo_change", change=do("update_record", **deal, values={"Note": "zqrecundone"}))
        rows = "Name,Note,Company\nzqrecimported,zqrectwice,Coral Market\nzqrecdeleted,zqrectwice,"
        do("import_records", object="Deals", text=rows)
        do("bulk_update_records", object="Deals", records=["#6", "Store rollout"], values={"Stage": "Lost"})
        do("change_field_type", object="Deals", field="Note", type="long_text")
        do("delete_record", object="Deals", record="zqrecdeleted")
        do("update_record", **deal, values={"Note": "zqrectwice"})
        do("create_record", object="Companies", values={"Name": "zqrecparent"})
        do("update_record", object="Deals", record="Loyalty pilot", values={"Company": "zqrecparent"})
        do("create_view", object="Deals", name="Of one", filters=where("Company", "zqrecparent"))

    def _plant_fields(self):
        """They hold values in the salesperson's own records."""
        do, deals, deal = self.do, {"object": "Deals"}, {"object": "Deals", "record": "Store rollout"}
        do("create_field", **deals, name="zqfldcost", type="text", unique=True)
        do("create_field", **deals, name="zqfldtier", type="select", options=["zqfldgold", "zqfldtin"])
        do("create_field", object="Companies", name="zqfldrisk", type="text")
        do("update_record", object="Companies", record="Coral Market", values={"zqfldrisk": "zqfldhigh"})
        do("update_record", **deal, values={"zqfldcost": "zqfldold", "zqfldtier": "zqfldtin", "Amount": 1})
        do("import_records", **deals, text="Name,zqfldcost\nStore rollout,zqfldnew", match_on="Name")
        do("update_field_options", **deals, field="zqfldtier", replace_with={"zqfldtin": "zqfldgold"})
        costly = {"filters": where("Company.zqfldrisk", "zqfldoperand"), "sort": [{"field": "zqfldcost"}]}
        do("create_view", **deals, name="Costly", type="kanban", group_by="zqfldtier", columns=["zqfldcost"])
        do("update_view", **deals, view="Costly", **costly)
        do("create_view", **deals, name="Drawn", type="bar", group_by=["zqfldtier", "zqobjlink"])
        do("update_view", **deals, view="Drawn", field="zqfldcost", group_by="Company.zqfldrisk")
        do("email_report", **deals, view="Drawn", schedule="0 9 * * *", recipients=["sales", "viewer"])
        do("update_table_config", **deals, widths={"zqfldcost": 90})
        do("create_view", **deals, name="zqminename", personal=True)
        do("update_view", **deals, view="zqminename", filters=where("Note", "zqmineoperand"))

    def _plant_automations(self):
        do = self.do
        trigger = {"object": "Deals", "filters": where("Note", "zqautocondition", "ne"), "event": "created"}
        do("create_automation", name="zqautoname", goal="zqautogoal", action_target_object="Deals", **trigger)
        do("undo_change", change=do("update_automation", automation="zqautoname", goal="zqautoedited"))
        weekly = {"schedule": "0 9 * * MON", "action_target_object": "Contacts"}
        do("create_automation", name="zqautoweekly", goal="zqautoplan", **weekly)
        do("update_automation", automation="zqautoweekly", goal="Rest")
        do("delete_automation", automation="zqautoweekly")

    def _plant_agents_work(self):
        """The agent changes the salesperson's deal, so that they may ask why, and then a hidden one."""
        admin, model, run = self.team.admin, self.model, self.invocations.run

        def approve_waiting():
            run()
            [card] = admin.get("/approvals")["items"]
            admin.approve({"confirmation": card})
            run()

        def note(record, text):
            return call("update_record", object="Deals", record=record, values={"Note": text})

        model.will(note("Store rollout", "Checked"))
        self.do("create_record", object="Deals", values={"Name": "zqreccause"})
        self.invocations.tick()
        approve_waiting()
        model.will([note("Store rollout", "Seen")], "zqsaidreply")
        admin.chat("zqsaidrequest")
        approve_waiting()
        change = admin.tool("get_change_history")["changes"][0]["change"]
        admin.post("/incidents", change=change, severity="low", description="It quoted zqrecincident")
        model.will([note("#6", "zqrecagent")])
        admin.chat("again")
        approve_waiting()
        admin.post("/shadow-runs", agent="units", workflow_type="Trial")
        model.will([note("#6", "zqrecdrafted")])
        background.run(self.team, goal="zqsaidgoal")
        model.will([note("#6", "zqrecwaiting")])
        admin.chat("once more")
        run()
        self.planted |= marks_in("zqsaidreply zqsaidrequest zqsaidgoal zqrecincident")
        self.planted |= marks_in("zqrecagent zqrecdrafted zqrecwaiting")
