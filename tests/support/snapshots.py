"""A workspace's live content, as stored, for comparing two moments."""

from countersign.db import transaction
from countersign.workspace import storage
from countersign.workspace.structure import Field, Object, Structure
from countersign.workspace.values import keys


def content(tx):
    """Without versions, times and deleted things, which an undo does not wind back."""
    structure = Structure(tx)
    live = {key: entity for key, entity in structure.by_id.items() if not entity.deleted}
    records = tx.rows("SELECT id, number, owner_id, data FROM workspace.record WHERE NOT deleted")
    links = tx.rows("SELECT relation_id, source_id, target_id FROM workspace.link")
    return {
        "structure": {key: entity.state for key, entity in live.items()},
        "records": {row.pop("id"): row for row in records},
        "links": {tuple(row.values()) for row in links if row["relation_id"] in live},
        "keys": _keys(tx),
    }


def snapshot(team):
    with transaction(team.id) as tx:
        return content(tx)


def assert_whole(tx):
    """The keys are those that a rebuild gives, and no link has a deleted end."""
    stored, structure = _keys(tx), Structure(tx)
    with tx.savepoint(keep=False):
        for field in (one for one in structure.by_id.values() if isinstance(one, Field)):
            keys.delete(tx, field)
        for obj in structure.live(Object):
            fields = structure.fields(obj, inactive=True)
            for record in (one for batch in storage.scan(tx, obj) for one in batch):
                held = [field for field in fields if field.key in record.data]
                keys.insert(tx, [(field, record.number, record.data[field.key]) for field in held])
        assert stored == _keys(tx)
    assert not tx.rows(
        "SELECT FROM workspace.link JOIN workspace.record ON id IN (source_id, target_id) WHERE deleted"
    )


def _keys(tx):
    rows = tx.rows(
        """SELECT field_id, number, key, text, unique_hash FROM workspace.record_key
        WHERE field_id IN (SELECT id FROM workspace.field WHERE NOT deleted)"""
    )
    return {tuple(row.values()) for row in rows}
