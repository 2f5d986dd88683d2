"""How many model calls an everyday request takes, and how large they are on the wire."""

from benchmarks.figures import Figure
from countersign.db import transaction
from countersign.local import demo
from tests.support import everyday
from tests.support.workspaces import Team


def measure(stack, scale):
    team = Team(stack).with_demo_data()
    with transaction(team.id) as tx:
        demo.connect(tx)
    for role, most_bytes in everyday.MAX_REQUEST_BYTES.items():
        costs = everyday.costs(getattr(team, role), role)
        for cost in costs if role == "admin" else []:
            if cost.calls_after_approval is None:
                yield Figure(f"Model calls for {cost.work}", cost.calls, "", at_most=2)
                continue
            yield Figure(f"Model calls for {cost.work}, to the card", cost.calls, "", at_most=1)
            yield Figure("After its approval", cost.calls_after_approval, "", at_most=0)
        largest = max(cost.largest_request for cost in costs)
        yield Figure(f"The largest of those requests, as `{role}`", largest, "bytes", at_most=most_bytes)
