"""The database's refusals as messages that can be translated.

A guard calls `platform.refuse(status, code, english, details)`. A sentence that never varies is listed in SENTENCES
exactly as the SQL has it. One that holds names or numbers is built in `_with_names` from the refusal's details.
"""

from typing import Any

from countersign.errors import Problem, with_status
from countersign.messages import Message, _, listed, ngettext

SENTENCES: dict[str, list[Message]] = {
    "agent_inactive": [_("This agent is not active.")],
    "already_executed": [_("This call has already run.")],
    "catalog_outdated": [
        _("This skill is not in the catalog yet. Run migrate."),
        _("This tool is not in the catalog yet. Run migrate."),
    ],
    "deployment_paused": [_("This agent is paused. Try again once it is resumed.")],
    "deployment_terminated": [_("This agent's deployment was terminated.")],
    "duty_not_granted": [_("This agent has no active grant for the duty that this call needs.")],
    "insufficient_credits": [
        _("This workspace has no credits left for a new turn. Direct edits and waiting cards still work.")
    ],
    "forbidden": [
        _("A directive comes from an operator or from a member of the workspace."),
        _("An agent cannot change grants or raise a ceiling."),
        _("Only an operator of the platform may do this."),
        _("Only an operator of the platform may use this scope."),
    ],
    "idempotency_key_required": [_("A write tool needs an idempotency key.")],
    "legal_hold": [_("This workspace is on legal hold, so nothing can be erased from it.")],
    "not_approved": [
        _("The request that this action names did not approve it."),
        _("An outside effect needs a person to approve it."),
    ],
    "operator_stop": [_("An operator stopped this scope, and only an operator can change that.")],
    "second_module": [_("A task needs approval to write to a second module.")],
    "skill_unavailable": [
        _("The agent lacks a duty that the skill requires."),
        _("The skill has no valid certification for this agent."),
        _("The skill is not switched on for this agent."),
        _("The skill's cost ceiling is above a duty's spend limit."),
        _("The skill, or one of its toolsets, is retired."),
    ],
    "spend_limit": [_("This month's spend limit for this tool or its duty is reached.")],
    "taskless_action": [_("An agent may act only within a task.")],
    "tool_not_granted": [_("This agent has no active grant for this tool.")],
    "unknown_orchestration": [_("This orchestration is not registered.")],
    "version_retired": [
        _("A toolset of this agent's skill is retired."),
        _("This agent's model, prompt, skill or toolset is retired."),
        _("This version of the tool is retired."),
    ],
}

ADVICE = {"version_in_use": "Use force to retire it all the same."}


def problem(status: int, code: str, english: str, details: dict[str, Any]) -> Problem:
    """Return the application's error for what `platform.refuse` raised."""
    refusal = with_status(status)(code, message(code, english, details), **details)
    return refusal.advising(ADVICE[code]) if code in ADVICE else refusal


def message(code: str, english: str, details: dict[str, Any]) -> str:
    """Return a refusal's message. One that is not known here, as from a later schema, keeps the database's English."""
    known = next((sentence for sentence in SENTENCES.get(code, ()) if sentence == english), None)
    return known or _with_names(code, details) or english


def _with_names(code: str, details: dict[str, Any]) -> Message | None:
    match code, details:
        case "agent_stopped", {"scope_type": scope}:
            return _(
                "The kill switch has stopped the agent (scope: {scope}). Try again once it is resumed. "
                "Direct edits still work.",
                scope=scope,
            )
        case "cost_ceiling", {"max_cost_cents": cents}:
            return ngettext(
                "This call could take the task past its ceiling of {count} cent.",
                "This call could take the task past its ceiling of {count} cents.",
                cents,
            )
        case "request_quota", {"limit": limit, "minutes": minutes, "retry_after": seconds}:
            return _(
                "A member may make {requests} to the agents in {minutes}. Try again in {seconds}. "
                "Direct edits and waiting cards still work.",
                requests=ngettext("{count} request", "{count} requests", limit),
                minutes=ngettext("{count} minute", "{count} minutes", minutes),
                seconds=ngettext("{count} second", "{count} seconds", seconds),
            )
        case "required_tool_unavailable", {"tools": tools}:
            return _("The agent cannot call a tool that it requires: {tools}.", tools=listed(tools))
        case "scope_not_found", {"scope_type": scope}:
            return _("There is no such {scope}.", scope=scope)
        case "spend_cap", {"spend_cap_cents": cents}:
            return ngettext(
                "This call could take the agent past its cap of {count} cent a month.",
                "This call could take the agent past its cap of {count} cents a month.",
                cents,
            )
        case "step_ceiling", {"max_steps": steps}:
            return ngettext(
                "The task may take {count} step at most.", "The task may take {count} steps at most.", steps
            )
        case "tool_rate_limit", {"limit": limit, "minutes": minutes}:
            return ngettext(
                "The agent may call this tool {count} time in {minutes}.",
                "The agent may call this tool {count} times in {minutes}.",
                limit,
                minutes=ngettext("{count} minute", "{count} minutes", minutes),
            )
        case "version_in_use", {"agents": agents}:
            return _("Agents that run this version: {agents}. Retiring is final.", agents=agents)
    return None
