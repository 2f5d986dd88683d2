"""Restore the structure. Each kind's model says what it holds, so a new key needs nothing here."""

import re
from collections import Counter
from datetime import UTC, datetime
from typing import get_args
from uuid import UUID

from pydantic import BaseModel

from countersign.archives import faults, format
from countersign.archives.faults import Fault
from countersign.archives.format import Key, Ordinal, Piece, State
from countersign.archives.ids import ROLE, Ids
from countersign.archives.reader import Reader
from countersign.db import Tx
from countersign.errors import Invalid
from countersign.identity.tenants import Currency, TimeZone
from countersign.messages import _
from countersign.text import caseless
from countersign.workspace import limits, mailings, names
from countersign.workspace.automations import cron
from countersign.workspace.automations.editing import MAX_AUTOMATIONS
from countersign.workspace.limits import check_limit
from countersign.workspace.structure import (
    KINDS,
    Automation,
    ChartType,
    Entity,
    Field,
    Object,
    Rule,
    Structure,
    View,
)
from countersign.workspace.values import TYPES


class _Bounds(BaseModel, from_attributes=True):
    """What the tools' arguments would have checked, for each kind that has the key."""

    name: Key
    inverse_name: Key | None = None
    version: Ordinal  # writers notice new structure by the sum of its versions
    currency: Currency | None = None
    time_zone: TimeZone | None = None


def read(reader: Reader, ids: Ids) -> list[Entity]:
    """Return the archive's entities as they are there, and note their ids."""

    def noted(piece: Piece) -> Entity:
        entity = parse(piece.kind, piece.entity)
        ids.add(entity.kind, entity.id)
        return entity

    return reader.read(format.STRUCTURE, noted)


def parse(kind: str, state: State) -> Entity:
    if kind not in KINDS:
        raise faults.unknown_to_this_release(kind)
    entity = KINDS[kind].model_validate(state, extra="forbid")
    _Bounds.model_validate(entity)
    if isinstance(entity, Field) and entity.type not in TYPES:
        raise faults.unknown_to_this_release(entity.type)
    if isinstance(entity, Object) and not re.fullmatch(r"[0-9]{1,20}", entity.slug):
        raise Fault(_("the slug of {name} is not a number", name=entity.name))
    return entity


def restore(tx: Tx, structure: Structure, ids: Ids, archived: list[Entity]) -> None:
    order = list(KINDS)  # objects first, because the rest refer to them
    for line, entity in sorted(enumerate(archived, 1), key=lambda item: order.index(item[1].kind)):
        with faults.within(format.STRUCTURE.name, line):
            if isinstance(entity, Rule) and entity.approver_role_id and entity.approver_role_id not in ids:
                ids.add(ROLE, entity.approver_role_id)  # its role was deleted, and it still holds writes
            if isinstance(entity, Automation):
                _check_schedule(entity)
            if isinstance(entity, View):
                _check_chart(entity)
            structure.put(entity.model_validate(ids.in_state(entity.model_dump(mode="json"))))
            tx.flush()
    with faults.within(format.STRUCTURE.name):
        _check_whole(structure)


def _check_schedule(automation: Automation) -> None:
    try:
        if automation.cron is not None:
            cron.check(automation.cron, automation.time_zone or "", datetime.now(UTC))
    except Invalid:
        raise Fault(_("the schedule of {name} is not valid", name=automation.name)) from None


def _check_chart(view: View) -> None:
    if bool(view.chart) != (view.type in get_args(ChartType)):
        raise Fault(_("the chart {name} cannot be read", name=view.name))
    try:
        if view.mailing:
            _Bounds(name=view.name, version=view.version, time_zone=view.mailing.time_zone)
            mailings.check_schedule(view.mailing, datetime.now(UTC))
    except Invalid:
        raise Fault(_("the schedule of {name} is not valid", name=view.name)) from None


def _check_whole(structure: Structure) -> None:
    objects, fields = structure.live(Object), structure.live(Field)
    per_object: Counter[UUID] = Counter(field.object_id for field in fields)
    check_limit(len(objects), limits.MAX_OBJECTS, _("objects in a workspace"))
    check_limit(max(per_object.values(), default=0), limits.MAX_FIELDS, _("fields in an object"))
    check_limit(len(structure.automations()), MAX_AUTOMATIONS, _("automations in a workspace"))
    passing = len(structure.passing_sides())
    check_limit(passing, limits.MAX_PASSING_RELATIONS, _("relations that pass access down"))
    if bare := [obj.name for obj in objects if not per_object[obj.id]]:
        raise Fault(_("{object} has no field", object=names.quoted(bare[0])))
    if len({(field.object_id, caseless(field.name)) for field in fields}) < len(fields):
        raise faults.repeated()
