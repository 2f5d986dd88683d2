"""A tool as the gate knows it: a typed function, with its tier and the rights that it needs."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, TypeVar, get_args, get_type_hints

from pydantic import BaseModel, ValidationError

from countersign.approvals.intents import Action
from countersign.errors import NotFound, invalid_input
from countersign.governance.catalog import ToolVersion
from countersign.governance.grants import READING
from countersign.identity.roles import Permission, Verb
from countersign.messages import _
from countersign.workspace.names import quoted

# A permission; a verb, on the records of the `object` argument; or "member" where the tool itself checks.
Need = Permission | Verb | Literal["member"]


class Tier(StrEnum):
    READ = "READ"
    WRITE = "WRITE"
    DANGER = "DANGER"


@dataclass(frozen=True)
class Delivery:
    """The function that carries out a tool's outside effect, from its payload and its idempotency key."""

    run: Callable[[Any, str], object]
    honours_key: bool

    @cached_property
    def payload(self) -> type[BaseModel]:
        model: type[BaseModel] = get_type_hints(self.run)[next(iter(inspect.signature(self.run).parameters))]
        return model


@dataclass(frozen=True)
class Tool:
    run: Callable[[Any, Any], BaseModel]
    tier: Tier
    needs: Need
    action: Action | None
    restructures: bool
    agents: tuple[str, ...]
    shows: tuple[str, ...] = ()
    personal: bool = False  # any reader may use it on what is theirs alone, so it checks `needs` itself
    sends: Delivery | None = None
    long: bool = False  # a read that may take longer than a kill should wait

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def description(self) -> str:
        return " ".join((self.run.__doc__ or "").split())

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
    def version(self) -> ToolVersion:
        return ToolVersion(
            code=self.name,
            description=self.description,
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
            raise invalid_input("invalid_arguments", error).advising(f"{self.name} takes: {valid}.") from None

    def _hint(self, name: str) -> type[BaseModel]:
        model: type[BaseModel] = get_type_hints(self.run)[name]
        return model


T = TypeVar("T", bound=Tool)


def pick(name: str, tools: Mapping[str, T]) -> T:
    if name not in tools:
        raise NotFound("unknown_tool", _("There is no tool {name}.", name=quoted(name))).advising(
            f"The tools are: {', '.join(tools)}."
        )
    return tools[name]
