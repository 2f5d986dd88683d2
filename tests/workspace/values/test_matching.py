"""A rollup judges its filters without a query. It must count just what a query finds."""

from tests.support.queries import call, where

FIELDS = {
    "Text": ("text", ["Éclair shop", "eclair", "مؤسسة الأمل", "x"]),
    "Notes": ("long_text", ["one two", "two", "Three"]),
    "Number": ("number", [-1.5, 0, 10, 9]),
    "Day": ("date", ["2026-01-31", "2025-12-01"]),
    "Moment": ("datetime", ["2026-01-31 10:00", "2026-01-31 09:59"]),
    "Tick": ("boolean", [True, False]),
    "One": ("select", ["A", "B"]),
    "Many": ("multi_select", [["A"], ["A", "B"], ["B"]]),
    "Email": ("email", ["Ann@a.example", "bo@b.example"]),
    "Phone": ("phone", ["0500000001", "+966500000012"]),
}
FILTERS = [
    *[("Text", op, "ECLAIR") for op in ("eq", "ne", "contains", "starts_with")],
    ("Text", "contains", "الامل"),
    ("Text", "contains", "shop"),
    ("Text", "not_in", ["x", "eclair"]),
    ("Notes", "contains", "two"),
    *[("Number", op, 9) for op in ("lt", "lte", "gt", "gte", "ne")],
    ("Number", "between", [-2, 9]),
    ("Day", "gte", "2026-01-31"),
    ("Moment", "lt", "2026-01-31 10:00"),
    *[("Tick", op, value) for op in ("eq", "ne") for value in (True, False)],
    ("One", "in", ["A", "B"]),
    ("One", "empty", None),
    ("Many", "contains", "B"),
    ("Many", "not_in", ["A"]),
    ("Many", "not_empty", None),
    ("Email", "eq", "ann@A.example"),
    ("Phone", "contains", "050 000 0012"),
]


def test_a_rollup_counts_what_the_same_filter_finds(team):
    name = {"name": "Name", "type": "text"}
    options = {"options": ["A", "B"]}
    fields = [
        {"name": key, "type": kind, **(options if "select" in kind else {})}
        for key, (kind, _) in FIELDS.items()
    ]
    call(team, "create_object", name="Things", fields=[name, *fields])
    call(team, "create_object", name="Boxes", fields=[name])
    call(
        team,
        "create_relation",
        source_object="Things",
        target_object="Boxes",
        cardinality="many_to_one",
        name="Box",
    )
    call(team, "create_record", object="Boxes", values={"Name": "Box"})
    for index in range(6):
        values = {key: [*held, None][index % (len(held) + 1)] for key, (_, held) in FIELDS.items()}
        call(team, "create_record", object="Things", values={"Name": f"T{index}", "Box": "#1", **values})
    counted = {"object": "Boxes", "type": "rollup", "relation": "Things", "op": "count"}
    for index, one in enumerate(FILTERS):
        call(team, "create_field", **counted, name=f"F{index}", filters=where(*one))
    [box] = team.admin.values("Boxes")
    found = {str(one): len(team.admin.values("Things", filters=where(*one))) for one in FILTERS}
    assert {str(one): int(box[f"F{index}"]) for index, one in enumerate(FILTERS)} == found
    assert [one for one, count in found.items() if count in (0, 6)] == []
