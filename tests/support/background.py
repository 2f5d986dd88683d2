"""Background tasks, started as an automation starts them and run in the test's own thread."""

from countersign.conversations import background
from countersign.db import transaction
from countersign.identity.callers import load_caller
from countersign.identity.members import actor_id
from countersign.tasks import TaskInput


def queue(team, autonomy="needs_approval", target=None, goal="tidy up", **order):
    """For the admin. `target` names the one object that it may write to."""
    with transaction(team.id) as tx:
        given = TaskInput(
            target_object_id=tx.value("SELECT id FROM workspace.object WHERE name = %(name)s", name=target)
        )
        caller = load_caller(tx, actor_id(team.id, "admin"))
        return background.create(tx, caller, background.Order(goal, given, autonomy=autonomy, **order)).id


def work(team, task_id):
    team.stack.functions.call("chat", {"run_task": str(task_id), "tenant_id": str(team.id)})
    return team.admin.get(f"/tasks/{task_id}")


def run(team, autonomy="needs_approval", **order):
    return work(team, queue(team, autonomy, **order))


def grant(team, *duties, level="may_act_alone", agent="units"):
    """As if the agent had been promoted or demoted to it."""
    team.tamper(
        """UPDATE identity.agent_duty_grant SET authority_level = %(level)s
        WHERE permission_id IN (SELECT id FROM identity.permission WHERE code = ANY (%(duties)s))
            AND agent_identity_id =
                (SELECT id FROM identity.agent_identity WHERE tenant_id = %(tenant)s AND code = %(agent)s)""",
        duties=list(duties),
        level=level,
        agent=agent,
    )
