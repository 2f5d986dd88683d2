"""A sales team with a rule on its discounts."""

from tests.support.clients import eventually

OVER_20 = [{"field": "Discount", "op": "gt", "value": 20}]


def set_manager(team, user, manager):
    team.admin.put(f"/members/{user}", manager=manager)


def with_discounts(team):
    """Deals have a Discount, `sales` owns the deal Pilot and reports to `boss`, and `second` is another admin."""
    if "Discount" not in team.admin.field_names("Deals"):
        team.admin.tool("create_field", object="Deals", name="Discount", type="percent")
    team.sales.tool("create_record", object="Deals", values={"Name": "Pilot", "Discount": 5})
    team.boss, team.second = team.member("boss", role="viewer"), team.member("second", role="admin")
    set_manager(team, "sales", "boss")
    return team


def rule(team, name="Big discount", **terms):
    approver = {} if terms.keys() & {"approvers", "approver_role", "manager"} else {"manager": True}
    what = {} if terms.keys() & {"object", "tools"} else {"object": "Deals", "filters": OVER_20}
    return team.admin.put(f"/approval-rules/{name}", **what | approver | terms)


def discount(team, name="Pilot"):
    [deal] = team.admin.values("Deals", filters=[{"field": "Name", "op": "eq", "value": name}])
    return float(deal["Discount"])


def ask(person, percent=45, record="Pilot"):
    """A direct edit that a rule holds. Gives its turn."""
    return held(person, "update_record", object="Deals", record=record, values={"Discount": percent})


def held(person, tool, **args):
    answer = person.request("POST", f"/tools/{tool}", json=args)
    assert answer.status_code == 202, answer.text
    task = eventually(lambda: (found := person.get(f"/tasks/{answer.json()['id']}"))["turn"] and found)
    assert (task["status"], task["turn"]["status"]) == ("awaiting_human", "awaiting_confirmation")
    return task["turn"]


def inbox(person):
    return person.get("/approvals")["items"]


def latest(person, turn):
    return person.get(f"/tasks/{turn['task_id']}")["turn"]
