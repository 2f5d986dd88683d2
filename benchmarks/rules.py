"""A write in a workspace with 50 approval rules, beside the same write in one with none."""

from itertools import count

from benchmarks import instant
from benchmarks.figures import Figure, medians
from benchmarks.turns import Conversation
from tests.support.workspaces import Team

RULES = 50
ROUNDS = 101


def measure(stack, scale):
    """Every rule watches the field that is written, and none is met."""
    plain, ruled = Team(stack).with_demo_data(), Team(stack).with_demo_data()
    for number in range(RULES):
        filters = [
            {"field": "Amount", "op": "gt", "value": 1_000_000 + number},
            {"field": "Name", "op": "contains", "value": "a"},
        ]
        ruled.admin.put(
            f"/approval-rules/Rule {number}", object="Deals", filters=filters, approver_role="viewer"
        )
    ruled.tamper("ANALYZE")
    rounds, amounts = max(round(ROUNDS * scale), 5), count(1)

    def edit(team):
        return lambda: team.admin.tool(
            "update_record", object="Deals", record="#1", values={"Amount": next(amounts)}
        )["change"]

    with_rules, without = medians([edit(ruled), edit(plain)], rounds)
    yield Figure(f"A direct edit under {RULES} rules", with_rules, "ms", "none", without, at_most_times=1.3)
    with instant.model(), instant.answering_aws() as sent:
        with_rules, without = medians([Conversation(team, *sent).turn for team in (ruled, plain)], rounds)
    yield Figure(f"A write in chat under {RULES} rules", with_rules, "ms", "none", without, at_most_times=1.3)
