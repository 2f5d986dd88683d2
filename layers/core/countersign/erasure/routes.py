from functools import partial
from typing import Annotated
from uuid import UUID, uuid4

from fastapi import Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from countersign.db import deadlines, transaction
from countersign.erasure import buckets, erasing, jobs, receipts
from countersign.erasure.people import LEAST_LETTERS
from countersign.erasure.receipts import ErasurePreview, ErasureReceipt
from countersign.erasure.spelling import bare
from countersign.messages import Language, _
from countersign.routing import listing, paging
from countersign.routing.reports import MAY_BE_A_JOB, result_or_task
from countersign.routing.requests import Limit, Page, Person, acting, new_router
from countersign.worker import waits
from countersign.workspace.limits import MAX_TEXT

router = new_router("erasures", "/erasures")

MAX_SPELLINGS = 20
SECONDS_TO_ANSWER = 5


def _long_enough(spelling: str) -> str:
    if len(bare(spelling)) < LEAST_LETTERS:
        raise ValueError(_("a spelling needs at least three letters or digits"))
    return spelling


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT)]


class ErasureRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    object: Name
    record: Name = Field(description='"#42", or the whole title. The record may be a deleted one.')
    also: list[Annotated[Name, AfterValidator(_long_enough)]] = Field(
        default=[], max_length=MAX_SPELLINGS, description="Further spellings to remove, such as a nickname."
    )


@router.post("", response_model=ErasureReceipt | ErasurePreview, responses=MAY_BE_A_JOB)
def erase_person(
    session: Person, body: ErasureRequest, dry_run: bool = False, language: Language | None = None
) -> ErasureReceipt | ErasurePreview | Response:
    """Erase a person for good, and return the receipt. With `dry_run`, return what that would clear."""
    erasure_id = uuid4()
    with acting(session) as (tx, caller):
        caller = caller.speaking(language or caller.language)
        target = erasing.resolve(tx, caller, body.object, body.record, body.also)
        if jobs.is_needed(tx):
            order = jobs.Order(erasure=target, dry_run=dry_run, language=caller.language)
            return result_or_task(tx, jobs.start(tx, erasure_id, caller, order))
        if dry_run:
            return erasing.preview(tx, caller, target, erasure_id)
        erasing.erase(tx, caller, target, erasure_id)
        tx.after_commit(lambda: waits.wake(session.tenant_id))
    buckets.finish(session.tenant_id, erasure_id, lambda: deadlines.seconds_left() > SECONDS_TO_ANSWER)
    with transaction(session.tenant_id) as tx:
        return receipts.load(tx, erasure_id)


@router.get("")
def list_erasures(session: Person, limit: Limit = 50, cursor: paging.Cursor = None) -> Page[ErasureReceipt]:
    """List the receipts, newest first."""
    with acting(session) as (tx, caller):
        erasing.require_rights(caller)
        return listing.newest_first(partial(receipts.select, tx), limit, cursor)


@router.get("/{erasure_id}")
def get_erasure(session: Person, erasure_id: UUID) -> ErasureReceipt:
    with acting(session) as (tx, caller):
        erasing.require_rights(caller)
        return receipts.load(tx, erasure_id)
