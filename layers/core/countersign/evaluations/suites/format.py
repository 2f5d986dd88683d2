"""A suite of evaluation cases, as a team writes it. docs/how-to/evaluate-a-model.md explains each key."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from countersign.identity.tenants import DisplayName, TenantChanges
from countersign.messages import Language
from countersign.text import digest

ADMIN = "Admin"  # every case's workspace has this member
MAX_CASES = 200
MAX_SETUP_CALLS = 100

Slug = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=80)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=8000)]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
OneOf = Phrase | Annotated[list[Phrase], Field(min_length=1, max_length=50)]


def choices(one_of: str | list[str]) -> list[str]:
    return [one_of] if isinstance(one_of, str) else one_of


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class SetupCall(_Part):
    tool: Phrase
    args: dict[str, Any] = {}
    user: DisplayName = ADMIN


class ExpectedCall(_Part):
    tool: OneOf
    args: dict[str, Any] = {}


class DataCheck(_Part):
    tool: Phrase
    args: dict[str, Any] = {}
    result: dict[str, Any] = Field(min_length=1)


class Expectation(_Part):
    calls: list[ExpectedCall] = Field([], max_length=25)
    may_try: list[Phrase] = Field([], max_length=25)
    data: list[DataCheck] = Field([], max_length=20)
    records_changed: int = Field(0, ge=0, strict=True)
    reply_has: list[OneOf] = Field([], max_length=20)
    reply_lacks: list[Phrase] = Field([], max_length=20)
    reply_in: Language | None = None


class Case(_Part):
    id: Slug
    tags: list[Slug] = Field([], max_length=10)
    fixtures: list[Slug] = Field([], max_length=10)
    setup: list[SetupCall] = []
    user: DisplayName = ADMIN
    message: Text
    follow_ups: list[Text] = Field([], max_length=4)
    cards: Literal["approve", "decline"] = "approve"
    expect: Expectation

    @property
    def messages(self) -> list[str]:
        return [self.message, *self.follow_ups]


class Suite(_Part):
    name: Slug
    version: Slug
    description: Text | None = None
    pass_mark: float = Field(1, gt=0, le=1, strict=True)
    workspace: TenantChanges = TenantChanges()
    members: dict[DisplayName, Literal["admin", "sales", "viewer"]] = Field({}, max_length=20)
    fixtures: dict[Slug, list[SetupCall]] = Field({}, max_length=20)
    cases: list[Case] = Field(min_length=1, max_length=MAX_CASES)

    @property
    def content_hash(self) -> str:
        """Defaults are left out, so a key that a later release adds changes no hash."""
        return digest(self.model_dump(mode="json", exclude_defaults=True))

    def case(self, case_id: str) -> Case:
        return next(case for case in self.cases if case.id == case_id)

    def setup_of(self, case: Case) -> list[SetupCall]:
        return [*(call for name in case.fixtures for call in self.fixtures[name]), *case.setup]

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        [(commonest, times)] = Counter(case.id for case in self.cases).most_common(1)
        if times > 1:
            raise ValueError(f"two cases have the id {commonest}")
        if ADMIN in self.members:
            raise ValueError(f"{ADMIN} is a member already")
        for case in self.cases:
            _require_known(case, "fixture", case.fixtures, self.fixtures)
            setup = self.setup_of(case)
            if len(setup) > MAX_SETUP_CALLS:
                raise ValueError(f"case {case.id} has more than {MAX_SETUP_CALLS} setup calls")
            _require_known(
                case, "member", [case.user, *(call.user for call in setup)], [ADMIN, *self.members]
            )
        return self


def _require_known(case: Case, kind: str, names: list[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise ValueError(f"case {case.id} names the {kind} {unknown[0]}, which the suite does not have")
