from typing import Annotated
from uuid import UUID

from pydantic import Field, StringConstraints

from countersign.conversations.chat import Command
from countersign.evaluations import certifications
from countersign.evaluations.certifications import Certification
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, SignedIn, Verified, acting, managing, new_router

router = new_router("certifications", "/certifications")


class CertificationRequest(Command):
    run: UUID
    valid_for_days: Annotated[int, Field(strict=True, ge=1, le=3650)] | None = None


class Revocation(Command):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


@router.post("")
def issue_certification(session: SignedIn, body: CertificationRequest) -> Certification:
    """Certify the agent and the skill version of a passed run of a whole suite."""
    with acting(session, "agent.manage") as (tx, _):
        return certifications.issue_from_run(tx, body.run, body.valid_for_days)


@router.get("")
def list_certifications(
    claims: Verified, agent: str | None = None, limit: Limit = 50, cursor: paging.Cursor = None
) -> Page[Certification]:
    """List the platform's certifications and the workspace's own, newest first."""
    with managing(claims) as (tx, _):
        found = certifications.newest(tx, agent, limit + 1, paging.place(cursor))
    places = [(certification.certified_at, certification.id) for certification in found]
    return Page(items=found[:limit], next_cursor=paging.next_cursor(places, limit))


@router.post("/{certification_id}/revoke")
def revoke_certification(claims: Verified, certification_id: UUID, body: Revocation) -> Certification:
    """Revoke a certification for good. A skill that has no other stops at its next call."""
    with managing(claims) as (tx, _):
        return certifications.revoke(tx, certification_id, body.reason)
