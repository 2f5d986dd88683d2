import pytest

from countersign.db import transaction
from countersign.local import demo
from tests.support import everyday


@pytest.mark.parametrize("role", everyday.MAX_REQUEST_BYTES)
def test_a_change_takes_one_small_request_and_a_question_two(crm, role):
    with transaction(crm.id) as tx:
        demo.connect(tx)

    for cost in everyday.costs(getattr(crm, role), role):
        assert (cost.calls, cost.calls_after_approval) == (
            (1, 0) if cost.work in everyday.CHANGES else (2, None)
        )
        assert cost.largest_request <= everyday.MAX_REQUEST_BYTES[role], cost
