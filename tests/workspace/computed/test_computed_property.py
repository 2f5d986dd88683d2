"""Whatever several people do at once, each computed value is what this file works out afresh from the records."""

import random
from collections import Counter
from decimal import ROUND_HALF_UP, Decimal
from functools import partial

import pytest

from tests.support.cards import at_once
from tests.support.clients import Refused
from tests.support.computed import WON, formula, rollup
from tests.support.queries import where

WRITERS, ROUNDS, STEPS = 3, 4, 10
STAGES = ["Lead", "Won", "Won", "Lost", None]


def define(team):
    team.admin.tool("create_field", object="Deals", name="Probability", type="percent")
    many = {"cardinality": "many_to_many", "name": "Partners", "inverse_name": "Partnered"}
    team.admin.tool("create_relation", source_object="Deals", target_object="Companies", **many)
    formula(team, "Weighted", "{Amount} * {Probability}")
    formula(team, "Where", "{Company.City}")
    rollup(team, "Forecast", "sum", "Weighted")
    rollup(team, "Wins", "count", filters=WON)
    rollup(team, "Mean", "avg", "Amount")
    rollup(team, "Largest", "max", "Amount", relation="Partnered")
    formula(team, "Others", "{Company.Forecast} - {Weighted}")


def mean(amounts):
    exact = sum(amounts) / len(amounts)
    return exact if exact == round(exact, 10) else exact.quantize(Decimal("0.01"), ROUND_HALF_UP)


def numbers(deals, name):
    return [Decimal(deal[name]) for deal in deals if deal[name] is not None]


def read(team, name):
    found = team.admin.tool("query_data", object=name, limit=200)["records"]
    whole = (team.admin.tool("get_record", object=name, record=one["record"]) for one in found)
    return {
        one["record"]: one["values"]
        | {side: [far["record"] for far in links["records"]] for side, links in one["links"].items()}
        for one in whole
    }


def check(team):
    deals, companies = read(team, "Deals"), read(team, "Companies")
    for deal in deals.values():
        known = deal["Amount"] is not None and deal["Probability"] is not None
        deal["weighted"] = Decimal(deal["Amount"]) * Decimal(deal["Probability"]) / 100 if known else None
    for key, company in companies.items():
        own, partnered = (
            [deal for deal in deals.values() if key in deal[side]] for side in ("Company", "Partners")
        )
        amounts = numbers(own, "Amount")
        company["forecast"] = sum(numbers(own, "weighted"))
        assert [
            company[name] and Decimal(company[name]) for name in ("Forecast", "Wins", "Mean", "Largest")
        ] == [
            company["forecast"],
            sum(deal["Stage"] == "Won" for deal in own),
            mean(amounts) if amounts else None,
            max(numbers(partnered, "Amount"), default=None),
        ], key
    for key, deal in deals.items():
        company = next((companies[far] for far in deal["Company"]), None)
        others = company["forecast"] - deal["weighted"] if company and deal["weighted"] is not None else None
        assert [deal[name] and Decimal(deal[name]) for name in ("Weighted", "Others")] == [
            deal["weighted"],
            others,
        ], key
        assert deal["Where"] == (company and company["City"]), key
    large = team.admin.tool("query_data", object="Companies", filters=where("Forecast", "gt", 100))["records"]
    assert {one["record"] for one in large} == {
        key for key, one in companies.items() if one["forecast"] > 100
    }


def steps(rng, changes):
    """One of each kind of write, on so few records that the writers meet."""
    deal, other = (f"#{number}" for number in rng.sample(range(1, 11), 2))
    company, second = (f"#{number}" for number in rng.sample(range(1, 6), 2))
    values = {
        "Amount": rng.choice([None, *(f"{rng.randrange(-999, 99999) / 100}" for _ in range(4))]),
        "Probability": rng.choice([None, 10, 33, 50, 100]),
        "Stage": rng.choice(STAGES),
        "Company": rng.choice([None, company, company, company]),
    }
    some = dict(rng.sample(sorted(values.items()), rng.randint(1, 3)))
    deals, companies = {"object": "Deals"}, {"object": "Companies"}
    rows = f"Name,Amount,Company\nFleet tracking,{rng.randrange(999)},Coral Market\nNew,3,Dune Freight"
    return [
        *[("update_record", {**deals, "record": deal, "values": some})] * 4,
        ("create_record", {**deals, "values": {"Name": f"D{rng.random()}", **values}}),
        ("create_record", {**companies, "values": {"Name": f"C{rng.random()}"}}),
        ("update_record", {**companies, "record": company, "values": {"City": rng.choice(["A", "B", None])}}),
        ("link_records", {**companies, "record": company, "relation": "Partnered", "add": [deal, other]}),
        ("link_records", {**companies, "record": company, "relation": "Deals", "add": [deal, other]}),
        ("bulk_update_records", {**deals, "records": [deal, other], "formulas": {"Amount": "{Amount} + 1"}}),
        ("import_records", {**deals, "text": rows, "match_on": "Name", "on_error": "skip"}),
        rng.choice(
            [
                ("merge_records", {**deals, "keep": deal, "merge": [other]}),
                ("merge_records", {**companies, "keep": company, "merge": [second]}),
            ]
        ),
        ("delete_record", rng.choice([{**deals, "record": deal}, {**companies, "record": company}])),
        *[("undo_change", {"change": rng.choice(changes[-3:] or ["#0"])})] * 4,
    ]


@pytest.mark.parametrize("seed", range(3))
def test_every_computed_value_equals_a_fresh_recomputation(linked_crm, seed):
    define(linked_crm)
    done, changes = Counter(), []

    def write(rng):
        for _step in range(STEPS):
            tool, args = rng.choice(steps(rng, changes))
            try:
                changes.extend(filter(None, [linked_crm.admin.tool(tool, **args)["change"]]))
                done[tool] += 1
            except Refused as refused:
                assert refused.status < 500, refused

    for round_ in range(ROUNDS):
        at_once(*(partial(write, random.Random(f"{seed} {round_} {n}")) for n in range(WRITERS)))
        check(linked_crm)
    assert done.total() > WRITERS * ROUNDS * STEPS / 3 and done["undo_change"], done
