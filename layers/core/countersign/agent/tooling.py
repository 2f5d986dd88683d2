"""How a tool is declared: a typed function whose docstring speaks to the model."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel

from countersign.agent.schemas import terse
from countersign.approvals import tools
from countersign.approvals.intents import Action
from countersign.approvals.tools import Delivery, Need, Tier
from countersign.models.messages import ToolSpec
from countersign.workspace.query.filters import Filter

__all__ = ["Changed", "Declare", "Need", "Tier", "Tool", "delivery", "read_tool", "write_tool"]

_BARE_FILTER = {
    "type": "object",
    "properties": {"field": {"type": "string"}, "op": {"type": "string"}, "value": {}},
    "required": ["field", "op"],
}


class Changed(BaseModel):
    """The base of every write's result."""

    change: str | None


class Tool(tools.Tool):
    """A tool, with the forms in which a model is shown it."""

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, terse(self.schema))

    @cached_property
    def takes_filters(self) -> bool:
        return bool(self.schema.get("$defs", {}).get("Filter") == Filter.model_json_schema())

    @cached_property
    def brief_spec(self) -> ToolSpec:
        """For a request in which another tool explains filters."""
        if not self.takes_filters:
            return self.spec
        return replace(self.spec, schema=terse(self.schema, {**self.schema["$defs"], "Filter": _BARE_FILTER}))


Declare = Callable[[Callable[[Any, Any], BaseModel]], Tool]


def read_tool(*, needs: Need, long: bool = False) -> Declare:
    """For `(workspace: Workspace, args) -> result`. Every agent has the read tools.

    `long` is for one that may take many seconds. A kill or a cancellation then does not wait for it.
    """
    return lambda run: Tool(run, Tier.READ, needs, action=None, restructures=False, agents=(), long=long)


def write_tool(
    action: Action,
    *,
    needs: Need,
    tier: Literal[Tier.WRITE, Tier.DANGER] = Tier.WRITE,
    restructures: bool = False,
    agents: tuple[str, ...] = ("units",),
    shows: tuple[str, ...] = (),
    personal: bool = False,
    sends: Delivery | None = None,
) -> Declare:
    """For `(draft: Draft, args) -> Changed`. It also runs for previews, so it may act only through the draft.

    `restructures` is for a tool that changes existing structure: no one else then writes to the objects it names.
    `shows` names the kinds of thing (record, link, field, view…) whose changes the tool puts in its preview itself.
    Whatever else it alters is added to the preview from the history.
    `personal` lets any reader of the object call it, for what is theirs alone. It must then check `needs` itself.
    `sends` delivers what the tool gives to `draft.send`.
    """
    return lambda run: Tool(run, tier, needs, action, restructures, agents, shows, personal, sends)


def delivery(*, honours_key: bool) -> Callable[[Callable[[Any, str], object]], Delivery]:
    """For `(payload, key: str) -> None`, which acts outside. It runs only after its change has committed.

    Raise a `Problem` if nothing arrived: `Unavailable` or `Throttled` to be tried again, and any other to fail.
    Another exception leaves the outcome open. It is then tried again only if the receiver `honours_key`, which means
    that it applies each key once.
    """
    return lambda run: Delivery(run, honours_key)
