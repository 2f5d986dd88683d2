"""Call a tool. A read answers at once, and a write raises a card that only a person, elsewhere, can decide."""

from contextlib import suppress
from typing import Any, TypeVar
from uuid import UUID

import mcp_types as mcp
from pydantic import BaseModel, ValidationError

from countersign.agent import registry, results
from countersign.agent.tooling import Tier, Tool
from countersign.api.failures import as_problem
from countersign.api.mcp import reports, tools
from countersign.api.mcp.exchange import Exchange
from countersign.api.mcp.reports import Report
from countersign.approvals import budgets
from countersign.conversations import chat, proposals
from countersign.conversations.proposals import ProposalOutcome, ProposalRequest
from countersign.db import as_json
from countersign.errors import Invalid, NotFound, TooLarge, Unauthenticated, invalid_input
from countersign.messages import _, listed, translate
from countersign.routing.requests import acting
from countersign.text import digest, shorten
from countersign.worker import direct
from countersign.workspace.names import quoted

T = TypeVar("T", bound=BaseModel)

REVIEW = "review_card"  # the elicitation's key
MAX_PROMPT_CHARACTERS = 500


def call(exchange: Exchange, params: mcp.CallToolRequestParams) -> mcp.Result:
    """Whatever stops a call is its result, which the model reads, unless the client has to sign in again."""
    if params.name not in (tools.PROPOSE, tools.GET, tools.WITHDRAW, *registry.all_tools()):
        raise NotFound("unknown_tool", _("There is no tool {name}.", name=quoted(params.name))).advising(
            "tools/list has the tools."
        )
    try:
        return _run(exchange, params)
    except Unauthenticated:
        raise
    except Exception as error:
        told = as_problem(error).body_in(exchange.caller.language).model_dump(mode="json", exclude_none=True)
        # As text alone, because clients hold any structured content against the tool's output schema.
        return mcp.CallToolResult(content=[_text({"error": results.bounded(told)})], is_error=True)


def _run(exchange: Exchange, params: mcp.CallToolRequestParams) -> mcp.Result:
    session, args = exchange.session, params.arguments or {}
    match params.name:
        case tools.GET:
            asked = _parse(tools.GetProposal, args)
            return _reported(exchange, reports.await_end(session, asked.task_id, asked.wait_seconds))
        case tools.WITHDRAW:
            return _reported(exchange, proposals.withdraw(session, _parse(tools.OneProposal, args).task_id))
        case tools.PROPOSE:
            return _propose(exchange, params, _parse(ProposalRequest, args))
    if (tool := registry.find(params.name)).tier is Tier.READ:
        return _read(exchange, tool, args)
    return _propose(exchange, params, _parse(ProposalRequest, {"calls": [{"tool": tool.name, "args": args}]}))


def _read(exchange: Exchange, tool: Tool, args: dict[str, Any]) -> mcp.CallToolResult:
    with acting(exchange.session) as (tx, caller):
        result = direct.call(tx, caller, tool, args)
    if budgets.size(result) > budgets.PAGE_BYTES:
        raise TooLarge("reply_too_large", _("The answer would be over 1 MB. Ask for fewer items or fields."))
    return _answer(result)


def _propose(exchange: Exchange, params: mcp.CallToolRequestParams, request: ProposalRequest) -> mcp.Result:
    asked = digest([params.name, params.arguments])[:16]
    if params.request_state is not None:
        return _after_elicitation(exchange, params, asked)
    client = exchange.client
    if client.session and not request.request_id:  # within a session, only a retry has the same id
        request.request_id = f"mcp:{digest([client.session, exchange.request_id, asked])}"
    handled = proposals.submit(exchange.session, request, via="mcp", client=client.name or None)
    chat.await_turn(handled)
    outcome = proposals.outcome(exchange.session, handled.task.id)
    report = reports.of(outcome, exchange.caller.language)
    is_theirs_to_decide = report.status == "waiting" and not (
        outcome.confirmation and outcome.confirmation.submitted
    )
    if client.opens_links and is_theirs_to_decide:
        link = _link(report, exchange.caller.language)
        if not client.shakes_hands:
            return mcp.InputRequiredResult(
                input_requests={REVIEW: link}, request_state=f"{report.task_id}.{asked}"
            )
        _send_ahead(exchange, link, str(report.task_id))
    return _answer(report.model_dump(mode="json"), is_error=report.status == "failed")


def _link(report: Report, language: str) -> mcp.ElicitRequest:
    assert report.url
    labels = listed(write.label for write in report.writes)
    message = translate(_("Open the card to approve or decline: {changes}", changes=labels), language)
    return mcp.ElicitRequest(
        params=mcp.ElicitRequestURLParams(message=shorten(message, MAX_PROMPT_CHARACTERS), url=report.url)
    )


def _send_ahead(exchange: Exchange, link: mcp.ElicitRequest, elicitation_id: str) -> None:
    """Elicit as 2025-11-25 does. The result follows at once, since no answer could change it."""
    request = link.model_dump(mode="json", by_alias=True, exclude_none=True)
    request["params"]["elicitationId"] = elicitation_id
    exchange.requests.append({"jsonrpc": "2.0", "id": elicitation_id, **request})


def _after_elicitation(exchange: Exchange, params: mcp.CallToolRequestParams, asked: str) -> mcp.Result:
    """Report on the card that the first try raised. To accept is only to open the link, so it is a reason to wait.

    The state needs no signature: altered, it can name only what get_proposal would tell the same caller.
    """
    answer = (params.input_responses or {}).get(REVIEW)
    opened = isinstance(answer, mcp.ElicitResult) and answer.action == "accept"
    task_id = _task_in(params.request_state or "", asked)
    return _reported(exchange, reports.await_end(exchange.session, task_id, tools.MAX_WAIT_SECONDS * opened))


def _task_in(state: str, asked: str) -> UUID:
    task_id, _dot, first_asked = state.partition(".")
    if first_asked == asked:
        with suppress(ValueError):
            return UUID(task_id)
    raise Invalid("invalid_request", _("This requestState belongs to a different request."))


def _parse(model: type[T], args: dict[str, Any]) -> T:
    try:
        return model.model_validate(args)
    except ValidationError as error:
        raise invalid_input("invalid_arguments", error).advising(
            f"It takes: {', '.join(model.model_fields)}."
        ) from None


def _reported(exchange: Exchange, outcome: ProposalOutcome) -> mcp.CallToolResult:
    return _answer(reports.of(outcome, exchange.caller.language).model_dump(mode="json"))


def _answer(result: dict[str, Any], *, is_error: bool = False) -> mcp.CallToolResult:
    """The text is cut as it is for our own agent. The structured content is whole."""
    return mcp.CallToolResult(
        content=[_text(results.of_read(result))], structured_content=result, is_error=is_error
    )


def _text(value: dict[str, Any]) -> mcp.TextContent:
    return mcp.TextContent(text=as_json(value))
