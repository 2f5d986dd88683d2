"""What model calls cost, in millionths of a cent: a price in cents for a million tokens is that for one."""

import math
from uuid import UUID

from countersign.db import Tx
from countersign.settings import settings

BYTES_PER_TOKEN = 3  # fewer than is usual, so that a reservation errs on the high side


def price(
    model: str,
    input_tokens: int,
    output_tokens: int,
    cache_read_tokens: int = 0,
    cache_write_tokens: int = 0,
) -> int:
    if model == "offline":
        return 0
    prices = settings()
    return math.ceil(
        input_tokens * prices.input_token_price
        + output_tokens * prices.output_token_price
        + cache_read_tokens * prices.cache_read_token_price
        + cache_write_tokens * prices.cache_write_token_price
    )


def reservation(model: str, request_bytes: int, max_tokens: int) -> int:
    """Return the cost of a request of this size with the longest reply allowed."""
    return price(model, request_bytes // BYTES_PER_TOKEN, max_tokens)


def settle(tx: Tx, execution_id: UUID, cost: int) -> None:
    """Replace the execution's reservation with what it cost, even if that passes the task's ceiling."""
    tx.defer(
        """INSERT INTO ai.execution_settlement (agent_execution_id, agent_execution_created_at, cost_microcents)
        SELECT id, created_at, %(cost)s FROM ai.agent_execution WHERE id = %(id)s""",
        id=execution_id,
        cost=cost,
    )
