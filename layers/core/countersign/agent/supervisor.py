"""Choose the agent for a message that pins none, at no cost to an everyday request.

`units` starts on the message, with one more tool by which it can hand the message to another agent.
"""

from countersign import tasks
from countersign.agent import executions, registry, roster
from countersign.agent.executions import Answer
from countersign.agent.roster import Agent
from countersign.agent.run import Run
from countersign.db import as_json
from countersign.models.messages import Reply, ToolSpec
from countersign.tasks import Task

TOOL = "route"


def offer(task: Task) -> list[ToolSpec]:
    if task.input.agent_pinned:
        return []
    others = _others(task)
    lanes = " ".join(f"{agent.code}: {agent.handles}" for agent in others)
    choice = {"type": "string", "enum": [agent.code for agent in others]}
    schema = {"type": "object", "properties": {"agent": choice}, "required": ["agent"]}
    return [ToolSpec(TOOL, f"Hand the message to another agent, only if it is for one. {lanes}", schema)]


def choice(task: Task, reply: Reply) -> Agent | None:
    """To call another agent's tool is to ask for that agent. A route to nobody leaves the message where it is."""
    if task.input.agent_pinned:
        return None
    named = [call.arguments.get("agent") for call in reply.calls if call.name == TOOL]
    foreign = {call.name for call in reply.calls} - roster.tools_of(task).keys()
    for agent in _others(task):
        if named == [agent.code] or foreign & registry.tools_of(agent.code).keys():
            return agent
    return roster.AGENTS[task.agent] if named else None


def hand_over(run: Run, agent: Agent, answer: Answer) -> None:
    """The choice pins the task, so a run that starts again keeps it. The reply that made it is not kept."""
    task = run.task
    with executions.settling(task, answer) as tx:
        tx.defer(
            """UPDATE agents.agent_task
            SET input = %(input)s,
                agent_identity_id = (SELECT id FROM identity.agent_identity WHERE code = %(agent)s)
            WHERE id = %(id)s""",
            input=as_json(task.input.model_copy(update={"agent_pinned": True})),
            agent=agent.code,
            id=task.id,
        )
        tasks.log_event(
            tx,
            task.id,
            "step_completed",
            routed_to=agent.code,
            fallback=agent.code == task.agent,
            usage=answer.reply.usage,
        )
        task = tasks.load(tx, task.id)
    run.task = task


def _others(task: Task) -> list[Agent]:
    return [agent for agent in roster.AGENTS.values() if agent.code != task.agent]
