"""A suite of evaluation cases, as a team writes it. The manual explains each key."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from countersign.errors import Invalid, Problem
from countersign.identity.tenants import DisplayName, TenantChanges
from countersign.messages import Language, Message, _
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
        """Hash the suite without its defaults, so that a key that a later release adds changes no hash."""
        return digest(self.model_dump(mode="json", exclude_defaults=True))

    def case(self, case_id: str) -> Case:
        return next(case for case in self.cases if case.id == case_id)

    def setup_of(self, case: Case) -> list[SetupCall]:
        return [*(call for name in case.fixtures for call in self.fixtures[name]), *case.setup]

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        [(commonest, times)] = Counter(case.id for case in self.cases).most_common(1)
        if times > 1:
            raise ValueError(_("two cases have the id {case}", case=commonest))
        if ADMIN in self.members:
            raise ValueError(_("{member} is a member already", member=ADMIN))
        for case in self.cases:
            if unknown := set(case.fixtures) - set(self.fixtures):
                raise ValueError(
                    _(
                        "case {case} names the fixture {name}, which the suite does not have",
                        case=case.id,
                        name=min(unknown),
                    )
                )
            setup = self.setup_of(case)
            if len(setup) > MAX_SETUP_CALLS:
                raise ValueError(
                    _("case {case} has more than {limit} setup calls", case=case.id, limit=MAX_SETUP_CALLS)
                )
            if unknown := {case.user, *(call.user for call in setup)} - {ADMIN, *self.members}:
                raise ValueError(
                    _(
                        "case {case} names the member {name}, which the suite does not have",
                        case=case.id,
                        name=min(unknown),
                    )
                )
        return self


def invalid_suite(message: Message, case: Case, cause: Problem) -> Invalid:
    """Return the refusal of a suite for a problem in one case. The suite's author gets that problem's advice."""
    problem = Invalid("invalid_suite", message, case=case.id)
    problem.advice = cause.advice
    return problem
