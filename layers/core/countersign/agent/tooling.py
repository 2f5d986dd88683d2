"""How a tool is declared: a typed function whose docstring speaks to the model."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, get_args, get_type_hints

from pydantic import BaseModel, ValidationError

from countersign.agent.schemas import terse
from countersign.approvals.intents import Action
from countersign.errors import Invalid, explain
from countersign.governance.catalog import ToolVersion
from countersign.governance.grants import READING
from countersign.identity.roles import Permission, Verb
from countersign.models.messages import ToolSpec
from countersign.workspace.query.filters import Filter

# A permission; a verb, on the records of the `object` argument; or "member" where the tool itself checks.
Need = Permission | Verb | Literal["member"]

_BARE_FILTER = {
    "type": "object",
    "properties": {"field": {"type": "string"}, "op": {"type": "string"}, "value": {}},
    "required": ["field", "op"],
}


class Tier(StrEnum):
    READ = "READ"
    WRITE = "WRITE"
    DANGER = "DANGER"


class Changed(BaseModel):
    """The base of every write's result."""

    change: str | None


@dataclass(frozen=True)
class Tool:
    run: Callable[[Any, Any], BaseModel]
    tier: Tier
    needs: Need
    action: Action | None
    restructures: bool
    agents: tuple[str, ...]
    shows: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.run.__name__

    @cached_property
    def arguments(self) -> type[BaseModel]:
        return self._hint(list(inspect.signature(self.run).parameters)[1])

    @cached_property
    def result(self) -> type[BaseModel]:
        return self._hint("return")

    @cached_property
    def schema(self) -> dict[str, Any]:
        return self.arguments.model_json_schema()

    @cached_property
    def spec(self) -> ToolSpec:
        description = " ".join((self.run.__doc__ or "").split())
        return ToolSpec(self.name, description, terse(self.schema))

    @cached_property
    def takes_filters(self) -> bool:
        return bool(self.schema.get("$defs", {}).get("Filter") == Filter.model_json_schema())

    @cached_property
    def brief_spec(self) -> ToolSpec:
        """For a request in which another tool explains filters."""
        if not self.takes_filters:
            return self.spec
        return replace(self.spec, schema=terse(self.schema, {**self.schema["$defs"], "Filter": _BARE_FILTER}))

    @cached_property
    def version(self) -> ToolVersion:
        return ToolVersion(
            code=self.name,
            description=self.spec.description,
            risk_tier={Tier.READ: "low", Tier.WRITE: "medium", Tier.DANGER: "high"}[self.tier],
            is_write=self.tier is not Tier.READ,
            input_schema=self.schema,
            output_schema=self.result.model_json_schema(),
            service_reference=f"{self.run.__module__}.{self.name}",
            duty=self.duty,
        )

    @property
    def duty(self) -> str:
        if self.tier is Tier.READ:
            return READING
        if self.needs in get_args(Verb):
            return f"record.{self.needs}"
        return "workspace.change" if self.needs == "member" else self.needs

    def parse(self, given: dict[str, Any]) -> BaseModel:
        try:
            return self.arguments.model_validate(given, extra="forbid")
        except ValidationError as error:
            valid = ", ".join(self.arguments.model_fields) or "no arguments"
            raise Invalid("invalid_arguments", f"{explain(error)}. {self.name} takes: {valid}.") from None

    def _hint(self, name: str) -> type[BaseModel]:
        model: type[BaseModel] = get_type_hints(self.run)[name]
        return model


Declare = Callable[[Callable[[Any, Any], BaseModel]], Tool]


def read_tool(*, needs: Need) -> Declare:
    """For `(workspace: Workspace, args) -> result`. Every agent has the read tools."""
    return lambda run: Tool(run, Tier.READ, needs, action=None, restructures=False, agents=())


def write_tool(
    action: Action,
    *,
    needs: Need,
    tier: Literal[Tier.WRITE, Tier.DANGER] = Tier.WRITE,
    restructures: bool = False,
    agents: tuple[str, ...] = ("units",),
    shows: tuple[str, ...] = (),
) -> Declare:
    """For `(draft: Draft, args) -> Changed`. It also runs for previews, so it may act only through the draft.

    `restructures` is for a tool that changes existing structure: no one else then writes to the objects it names.
    `shows` names the kinds of thing (record, link, field, view…) whose changes the tool puts in its preview itself.
    Whatever else it alters is added to the preview from the history.
    """
    return lambda run: Tool(run, tier, needs, action, restructures, agents, shows)
