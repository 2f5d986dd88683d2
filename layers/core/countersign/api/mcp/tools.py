"""The tools that a client is offered: the registry's, within its rights, and three that deal with proposals."""

from datetime import UTC, datetime
from functools import cache
from typing import Any
from uuid import UUID

import mcp_types as mcp
from pydantic import BaseModel, Field

from countersign.agent import registry, toolbox
from countersign.agent.schemas import terse
from countersign.agent.tooling import Tier, Tool
from countersign.api.mcp.exchange import Exchange
from countersign.api.mcp.reports import Report
from countersign.conversations.proposals import ProposalRequest
from countersign.db import transaction
from countersign.workspace.access import Workspace

PROPOSE, GET, WITHDRAW = "propose_changes", "get_proposal", "withdraw_proposal"
MAX_WAIT_SECONDS = 20
RAISES_A_CARD = "This only raises a card: nothing changes until a person approves it."
MAY_OVERWRITE = ("import_records",)  # its action is to create, but it updates the records that it matches


class OneProposal(BaseModel, extra="forbid"):
    task_id: UUID


class GetProposal(OneProposal):
    wait_seconds: int = Field(
        default=0, ge=0, le=MAX_WAIT_SECONDS, description="How long to wait for it to be decided and applied."
    )


def offered(exchange: Exchange) -> list[mcp.Tool]:
    with transaction(exchange.session.tenant_id) as tx:
        usable = toolbox.usable(Workspace(tx, exchange.caller, datetime.now(UTC)))
    proposes = exchange.session.allows("propose")
    tools = [
        tool
        for name, tool in registry.all_tools().items()
        if name in usable and (proposes or tool.tier is Tier.READ)
    ]
    writes = [tool for tool in tools if tool.tier is not Tier.READ]
    return [*map(_described, tools), *(_about_proposals(writes) if writes else [])]


def _described(tool: Tool) -> mcp.Tool:
    """A write's hints are of the change that it asks for. Each call raises a card, so none is idempotent."""
    reads = tool.tier is Tier.READ
    only_adds = tool.tier is Tier.WRITE and tool.action == "create" and tool.name not in MAY_OVERWRITE
    outside = tool.sends is not None or (
        reads and not registry.is_built_in(tool)
    )  # a custom read may call out
    return mcp.Tool(
        name=tool.name,
        description=tool.description if reads else f"{tool.description} {RAISES_A_CARD}",
        input_schema=tool.schema,
        output_schema=_output_schema(tool.result) if reads else _report_schema(),
        annotations=_hints(
            reads=reads, destroys=not reads and (outside or not only_adds), repeatable=reads, outside=outside
        ),
    )


def _about_proposals(writes: list[Tool]) -> list[mcp.Tool]:
    call = {
        "type": "object",
        "properties": {
            "tool": {"enum": [tool.name for tool in writes], "type": "string"},
            "args": {"type": "object"},
        },
        "required": ["tool", "args"],
    }
    proposal = ProposalRequest.model_json_schema()
    return [
        mcp.Tool(
            name=PROPOSE,
            description=(
                "Put several writes on one card, in order, each with the args of its own tool. A later one may use "
                "what an earlier one creates. The person reads the reason. Repeating a request_id returns the "
                f"first proposal, so give one if you may retry. {RAISES_A_CARD}"
            ),
            input_schema=terse(proposal, dict.fromkeys(proposal["$defs"], call)),
            output_schema=_report_schema(),
            annotations=_hints(
                reads=False, destroys=True, repeatable=False, outside=any(tool.sends for tool in writes)
            ),
        ),
        mcp.Tool(
            name=GET,
            description=(
                "Find out what came of a write, by its task_id. Only the status applied means that anything "
                "changed, and changes then lists exactly what did."
            ),
            input_schema=GetProposal.model_json_schema(),
            output_schema=_report_schema(),
            annotations=_hints(reads=True, destroys=False, repeatable=True),
        ),
        mcp.Tool(
            name=WITHDRAW,
            description="Take back a proposal that nobody has decided yet, so that its card leaves the inbox.",
            input_schema=OneProposal.model_json_schema(),
            output_schema=_report_schema(),
            annotations=_hints(reads=False, destroys=False, repeatable=True),
        ),
    ]


def _hints(*, reads: bool, destroys: bool, repeatable: bool, outside: bool = False) -> mcp.ToolAnnotations:
    return mcp.ToolAnnotations(
        read_only_hint=reads, destructive_hint=destroys, idempotent_hint=repeatable, open_world_hint=outside
    )


@cache
def _output_schema(result: type[BaseModel]) -> dict[str, Any]:
    return result.model_json_schema(mode="serialization", by_alias=False)


def _report_schema() -> dict[str, Any]:
    return _output_schema(Report)
