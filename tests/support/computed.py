"""Computed fields on the demo's deals and companies."""

WON = [{"field": "Stage", "op": "eq", "value": "Won"}]


def formula(team, name, text, of="Deals"):
    return team.admin.tool("create_field", object=of, name=name, type="formula", formula=text)["change"]


def rollup(team, name, op, field=None, of="Companies", relation="Deals", **more):
    spec = {"relation": relation, "op": op, "field": field, **more}
    return team.admin.tool("create_field", object=of, name=name, type="rollup", **spec)["change"]


def column(person, name, of="Deals", **query):
    """By title, and as text, so that a test sees every digit."""
    found = person.values(of, **query)
    return {row["Name"]: row[name] if row[name] in (None, True, False) else str(row[name]) for row in found}


def totals(team, name):
    """Of Dune Freight, Oasis Clinics and Coral Market."""
    return [value and float(value) for value in column(team.admin, name, "Companies").values()]


def field(person, name, of="Deals"):
    [found] = [one for one in person.tool("get_object_fields", object=of)["fields"] if one["name"] == name]
    return found
