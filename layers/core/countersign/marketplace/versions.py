"""The catalog's published versions: anyone who manages agents reads them, and an operator adds and ends them."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StringConstraints

from countersign.db import Tx, as_json
from countersign.errors import Conflict, Invalid, NotFound
from countersign.governance.catalog import SkillVersion, ToolsetVersion
from countersign.messages import _, listed
from countersign.tasks import Autonomy
from countersign.workspace.names import quoted

Status = Literal["published", "deprecated", "retired"]
Code = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$", max_length=64)]
Reference = Annotated[str, StringConstraints(min_length=1, max_length=200)]  # code, or code@version
Description = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]

MAX_TOOLS = 128


class StatusChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    status: Status
    force: StrictBool = False  # retire it although agents run it


class Version(BaseModel):
    kind: ClassVar[str]
    details: ClassVar[str]  # SQL for the fields that a kind adds

    id: UUID
    code: str
    version: str
    content_hash: str
    description: str
    status: Status
    superseded_by: str | None
    published_at: datetime
    deprecated_at: datetime | None
    retired_at: datetime | None

    @property
    def reference(self) -> str:
        return f"{self.code}@{self.version}"

    @classmethod
    def select(cls, tx: Tx, condition: str, limit: int, /, **params: Any) -> list[Self]:
        """Return the versions that meet the SQL condition, newest first."""
        kind = cls.kind
        rows = tx.rows(
            f"""SELECT * FROM (
                SELECT its.*, {kind}_code AS code, description, {cls.details},
                    (SELECT version FROM agents.{kind}_version WHERE id = its.superseded_by_version_id) AS superseded_by
                FROM agents.{kind}_version its
                JOIN agents.{kind}_definition definition ON definition.id = {kind}_definition_id) found
            WHERE status <> 'draft' AND {condition} ORDER BY published_at DESC, id DESC LIMIT {limit}""",
            **params,
        )
        return [cls(**row) for row in rows]

    @classmethod
    def find(cls, tx: Tx, reference: str) -> Self:
        """Find a version by `code@version`.  A bare code means its newest published version."""
        code, at, version = reference.partition("@")
        which = "version = %(version)s" if at else "status = 'published'"
        for found in cls.select(tx, f"code = %(code)s AND {which}", 1, code=code, version=version):
            return found
        if at:
            message = _("The catalog has no version {reference}.", reference=quoted(reference))
        else:
            message = _("The catalog has no published version of {code}.", code=quoted(code))
        raise NotFound("unknown_version", message, kind=cls.kind)

    @classmethod
    def change_status(cls, tx: Tx, operator: UUID, reference: str, change: StatusChange) -> Self:
        version = cls.find(tx, reference)
        if version.status != "retired":
            edit(tx, operator, "set_status", {"kind": cls.kind, "id": version.id, **dict(change)})
        elif change.status != "retired":
            raise Conflict(
                "version_withdrawn",
                _("{reference} is retired, which is final.", reference=reference),
                kind=cls.kind,
            )
        return cls.find(tx, reference)

    def for_new_use(self) -> Self:
        """Return this version, or refuse if it is deprecated or retired."""
        if self.status == "published":
            return self
        if self.status == "deprecated":
            message = _("{reference} is deprecated, so nothing new may use it.", reference=self.reference)
        else:
            message = _("{reference} is retired, so nothing new may use it.", reference=self.reference)
        raise Conflict("version_withdrawn", message, kind=self.kind)


class Tool(Version):
    kind = "tool"
    details = """its.id IS NOT DISTINCT FROM released_version_id AS released,
        (SELECT code FROM identity.permission WHERE id = permission_id) AS duty"""

    released: bool
    duty: str
    risk_tier: Literal["low", "medium", "high"]
    is_write: bool
    input_schema: dict[str, Any]

    @classmethod
    def of_release(cls, tx: Tx, codes: list[str]) -> list[Self]:
        found = cls.select(tx, "released AND code = ANY (%(codes)s)", len(codes), codes=codes)
        if unknown := sorted(set(codes) - {tool.code for tool in found}):
            raise NotFound("unknown_tool", _("This release has no tool {tool}.", tool=quoted(unknown[0])))
        return found


class Toolset(Version):
    kind = "toolset"
    details = """ARRAY(
        SELECT tool_code || '@' || version FROM agents.toolset_version_member
        JOIN agents.tool_version tool ON tool.id = tool_version_id
        JOIN agents.tool_definition ON tool_definition.id = tool_definition_id
        WHERE toolset_version_id = its.id ORDER BY tool_code) AS tools"""

    tools: list[str]


class Skill(Version):
    kind = "skill"
    details = """(SELECT content FROM ai.prompt_version WHERE id = prompt_version_id) AS prompt,
        ARRAY(
            SELECT toolset_code || '@' || version FROM agents.skill_version_toolset
            JOIN agents.toolset_version toolset ON toolset.id = toolset_version_id
            JOIN agents.toolset_definition ON toolset_definition.id = toolset_definition_id
            WHERE skill_version_id = its.id ORDER BY toolset_code) AS toolsets,
        ARRAY(
            SELECT DISTINCT tool_code FROM agents.skill_version_tool WHERE skill_version_id = its.id ORDER BY 1
        ) AS tools,
        (SELECT coalesce(json_object_agg(code, minimum_authority_level), '{}')
            FROM agents.skill_version_required_duty JOIN identity.permission ON permission.id = permission_id
            WHERE skill_version_id = its.id) AS required_duties"""

    prompt: str
    toolsets: list[str]
    tools: list[str]
    required_duties: dict[str, Autonomy]

    def require_tools(self, codes: list[str]) -> None:
        if lacking := sorted(set(codes) - set(self.tools)):
            message = _(
                "The skill {skill} lacks the required tool {tool}.",
                skill=self.reference,
                tool=quoted(lacking[0]),
            )
            raise Conflict("required_tool_unavailable", message)


class _New(BaseModel):
    model_config = ConfigDict(extra="forbid")

    code: Code
    description: Description


class NewToolset(_New):
    tools: list[Reference] = Field(min_length=1, max_length=MAX_TOOLS)


class NewSkill(_New):
    prompt: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=16_000)]
    toolsets: list[Reference] = Field(min_length=1, max_length=16)
    required_duties: dict[Reference, Autonomy] = Field(default={}, max_length=MAX_TOOLS)


def publish_toolset(tx: Tx, operator: UUID, new: NewToolset) -> Toolset:
    hashes = sorted(tool.for_new_use().content_hash for tool in Tool.of_release(tx, new.tools))
    content = ToolsetVersion(new.code, new.description, tuple(hashes))
    edit(tx, operator, "publish_toolset", content.document)
    return Toolset.find(tx, f"{new.code}@{content.content_hash[:12]}").for_new_use()


def publish_skill(tx: Tx, operator: UUID, new: NewSkill) -> Skill:
    hashes = sorted({Toolset.find(tx, reference).for_new_use().content_hash for reference in new.toolsets})
    content = SkillVersion(new.code, new.description, new.prompt, tuple(hashes), dict(new.required_duties))
    edit(tx, operator, "publish_skill", content.document)
    skill = Skill.find(tx, f"{new.code}@{content.content_hash[:12]}").for_new_use()
    if len(skill.tools) > MAX_TOOLS:
        raise Invalid(
            "invalid_request",
            _("A skill may have {limit} tools at most.", limit=MAX_TOOLS),
            field="toolsets",
            limit=MAX_TOOLS,
        )
    duties = sorted({tool.duty for tool in Tool.of_release(tx, skill.tools)})
    if foreign := sorted(new.required_duties.keys() - set(duties)):
        message = _(
            "None of the skill's tools has the duty {duty}. They have: {duties}.",
            duty=quoted(foreign[0]),
            duties=listed(duties),
        )
        raise Invalid("invalid_request", message, field="required_duties", choices=duties)
    return skill


def edit(tx: Tx, operator: UUID, action: str, given: dict[str, Any]) -> None:
    """Change the shared catalog through the one SQL function that may, which checks the operator."""
    tx.defer("SELECT agents.edit_catalog(%s, %s, %s)", operator, action, as_json(given))
