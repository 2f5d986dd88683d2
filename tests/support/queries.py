"""Ways to set a scene for, and to ask, many queries quickly."""

from countersign.agent import registry
from countersign.db import transaction
from countersign.identity.callers import load_caller
from countersign.identity.members import actor_id
from countersign.worker import direct
from countersign.workspace.access import Workspace


def call(team, tool, /, **args):
    """As the admin's direct call, without the HTTP around it."""
    with transaction(team.id) as tx:
        return direct.call(tx, load_caller(tx, actor_id(team.id, "admin")), registry.find(tool), args)


def read_at(team, user, now, tool, /, **args):
    """A read tool at a chosen moment."""
    with transaction(team.id) as tx:
        workspace = Workspace(tx, load_caller(tx, actor_id(team.id, user)), now)
        found = registry.find(tool)
        return found.run(workspace, found.parse(args)).model_dump()


def link(team, source, relation, pairs):
    """Pairs of record numbers, from the relation's source to its target."""
    for near, far in pairs:
        assert team.sql(
            """INSERT INTO workspace.link (relation_id, source_id, target_id)
            SELECT relation.id, near.id, far.id FROM workspace.relation
            JOIN workspace.object ON object.id = relation.source_id AND object.name = %(source)s
            JOIN workspace.record near ON near.object_id = relation.source_id AND near.number = %(near)s
            JOIN workspace.record far ON far.object_id = relation.target_id AND far.number = %(far)s
            WHERE relation.name = %(relation)s RETURNING 1""",
            source=source,
            relation=relation,
            near=near,
            far=far,
        )


def with_companies(crm):
    """Deals 1, 3 and 5 are with Dune Freight (the admin's), 4 with Coral Market (the salesperson's), 2 with none."""
    relation = {"source_object": "Deals", "target_object": "Companies", "cardinality": "many_to_one"}
    call(crm, "create_relation", **relation, name="Company")
    link(crm, "Deals", "Company", [(1, 1), (3, 1), (5, 1), (4, 3)])
    return crm


def where(field, op, value=None):
    return [{"field": field, "op": op, "value": value}]
