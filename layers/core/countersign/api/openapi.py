"""Give each tool a typed operation in the OpenAPI document. One route, `/tools/{name}`, serves them all."""

from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import create_model

from countersign.agent import registry
from countersign.agent.tooling import Tier, Tool
from countersign.api.routes.tools import IdempotencyKey
from countersign.errors import ErrorBody
from countersign.messages import Language
from countersign.routing.reports import MAY_BE_A_JOB
from countersign.routing.requests import PersonOrKey, new_router
from countersign.workspace.drafts import Preview


class DryRun(Preview):
    """What a write would do."""

    label: str
    held_by: list[str] = []  # the approval rules that would hold it
    refusal: ErrorBody | None = None  # what the write itself would be answered with, if it is not to run


class Described(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """It is built only when it is asked for, so the operations cost other requests nothing."""
        if self.openapi_schema is None:
            typed = new_router("tools", "/tools")
            for tool in registry.all_tools().values():
                _describe(typed, tool)
            self.openapi_schema = get_openapi(
                title=self.title, version=self.version, routes=[*self.routes, *typed.routes]
            )
        return self.openapi_schema


def _describe(router: APIRouter, tool: Tool) -> None:
    def read(session: PersonOrKey, args: Any, language: Language | None = None) -> None: ...

    def write(
        session: PersonOrKey,
        args: Any,
        dry_run: bool = False,
        language: Language | None = None,
        idempotency_key: IdempotencyKey = None,
    ) -> None: ...

    signature = read if tool.tier is Tier.READ else write
    signature.__annotations__["args"] = tool.arguments
    router.post(
        f"/{tool.name}",
        name=tool.name,
        operation_id=tool.name,
        description=tool.description,
        response_model=tool.result if tool.tier is Tier.READ else _labelled(tool) | DryRun,
        responses=MAY_BE_A_JOB,
    )(signature)


def _labelled(tool: Tool) -> Any:
    """A write's result, with what `direct.result_of` adds to it."""
    added: dict[str, Any] = {"label": str, "warnings": list[str]}
    return create_model(
        tool.name.title().replace("_", "") + "Result",
        __base__=tool.result,
        **{name: kind for name, kind in added.items() if name not in tool.result.model_fields},
    )
