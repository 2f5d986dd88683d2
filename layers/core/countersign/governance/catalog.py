"""The content of the catalog's versions, each named by its hash, and how `migrate` publishes a release's."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from countersign.db import as_json
from countersign.db.migrate import Owner
from countersign.text import digest


@dataclass(frozen=True)
class _Content:
    code: str
    description: str

    @cached_property
    def content_hash(self) -> str:
        return digest(asdict(self))

    @property
    def document(self) -> dict[str, Any]:
        """Return the content as the database's publishing procedures take it."""
        return {**asdict(self), "hash": self.content_hash}


@dataclass(frozen=True)
class ToolVersion(_Content):
    risk_tier: str
    is_write: bool
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]
    service_reference: str
    duty: str  # the permission for which an agent needs a duty grant


@dataclass(frozen=True)
class ToolsetVersion(_Content):
    tool_hashes: tuple[str, ...]


@dataclass(frozen=True)
class SkillVersion(_Content):
    """What makes an agent behave as it does."""

    prompt: str
    toolset_hashes: tuple[str, ...]
    required_duties: dict[str, str]  # the least authority, by duty, with which it may be switched on

    @property
    def document(self) -> dict[str, Any]:
        return {**super().document, "prompt_hash": digest(self.prompt)}


def sync_tools(owner: Owner, tools: Iterable[ToolVersion]) -> None:
    """Publish the release's tools.

    A tool whose content has changed gets a new version. Old versions stay, for the ledger.
    """
    for tool in tools:
        owner.execute("CALL agents.publish_tool(%s)", [as_json(tool.document)])


def sync_toolset(owner: Owner, toolset: ToolsetVersion) -> None:
    owner.execute("CALL agents.publish_toolset(%s)", [as_json(toolset.document)])


def sync_skill(owner: Owner, skill: SkillVersion) -> None:
    owner.execute("CALL agents.publish_skill(%s)", [as_json(skill.document)])
