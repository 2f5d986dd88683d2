from uuid import UUID

from fastapi import Response

from countersign.conversations import proposals
from countersign.identity import keys
from countersign.identity.keys import IssuedKey, Key, NewKey
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, Person, acting, new_router

router = new_router("keys", "/api-keys")


@router.post("", status_code=201)
def create_key(session: Person, body: NewKey, response: Response) -> IssuedKey:
    """Make a key that acts for you. `key` is in this answer, and in no other."""
    response.headers["Cache-Control"] = "no-store"
    with acting(session) as (tx, caller):
        return keys.issue(tx, caller, body)


@router.get("")
def list_keys(
    session: Person, everyone: bool = False, limit: Limit = 200, cursor: paging.Cursor = None
) -> Page[Key]:
    """List your keys, newest first. `everyone` needs member.manage, and only that list is paged."""
    with acting(session, "member.manage" if everyone else None) as (tx, caller):
        if not everyone:
            return Page(items=keys.of_member(tx, caller.id))
        found = keys.of_workspace(tx, limit + 1, paging.place(cursor))
    places = [(key.created_at, key.id) for key in found]
    return Page(items=found[:limit], next_cursor=paging.next_cursor(places, limit))


@router.delete("/{key_id}")
def revoke_key(session: Person, key_id: UUID) -> Key:
    """Revoke a key, and withdraw those of its proposals that nobody has approved."""
    with acting(session) as (tx, caller):
        key = keys.revoke(tx, caller, key_id)
        proposals.withdraw_all(tx, key.id)
    return key
