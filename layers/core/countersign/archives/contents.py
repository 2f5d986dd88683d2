"""How much a workspace holds, as the result of an export or a restore gives it."""

from pydantic import BaseModel

from countersign.archives import format
from countersign.archives.format import Manifest
from countersign.db import Tx
from countersign.workspace.structure import Automation, Object, Rule, Structure, View


class Contents(BaseModel):
    """What is deleted goes into an archive too, but is not counted."""

    objects: int
    records: int
    links: int
    views: int
    automations: int
    rules: int
    members: int
    files: int
    changes: int


def count(tx: Tx, structure: Structure, manifest: Manifest) -> Contents:
    objects = [obj.id for obj in structure.live(Object)]
    return Contents(
        objects=len(objects),
        records=tx.value(
            "SELECT count(*) FROM workspace.record WHERE object_id = ANY (%(objects)s::uuid[]) AND NOT deleted",
            objects=objects,
        ),
        links=manifest.parts[format.LINKS.name].lines,
        views=len(structure.live(View)),
        automations=len(structure.live(Automation)),
        rules=len(structure.live(Rule)),
        members=manifest.parts[format.MEMBERS.name].lines,
        files=manifest.parts[format.FILES.name].lines,
        changes=manifest.parts[format.CHANGES.name].lines,
    )
