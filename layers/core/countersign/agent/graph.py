"""The graph: agent, confirm, tools. Each node first looks in the transcript, so any can safely run again."""

from functools import cache
from typing import Any, NamedTuple, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt

from countersign.agent import asking, executor, gate
from countersign.agent.checkpoints import FencedSaver
from countersign.agent.gate import Review
from countersign.agent.run import Run
from countersign.settings import settings


class State(TypedDict, total=False):
    step: int
    finished: bool
    review: dict[str, Any] | None


class Pause(NamedTuple):
    review: Review
    checkpoint: FencedSaver


Graph = CompiledStateGraph[State, Run, State, State]


def agent(state: State, runtime: Runtime[Run]) -> State:
    run, done = runtime.context, state["step"]
    step = run.log.steps[done] if done < len(run.log.steps) else asking.ask(run)
    # The model is told once that it is past the limit, and may then only answer.
    if step.reply.calls and gate.calls_left(run, step) < 0:
        raise gate.tool_limit_reached(0)
    return {"step": step.number, "finished": not step.reply.calls, "review": None}


def confirm(state: State, runtime: Runtime[Run]) -> State:
    run = runtime.context
    step = run.log.steps[state["step"] - 1]
    if step.number in run.cards or not step.unanswered:
        return {}
    review = gate.review(run, step)
    if review.drafts:
        executor.keep_drafts(run, step, review.drafts)
    while review.card:  # a resume value left over from an earlier card answers nothing
        interrupt(review.model_dump(mode="json"))
    return {"review": review.model_dump(mode="json")}


def tools(state: State, runtime: Runtime[Run]) -> State:
    run = runtime.context
    step = run.log.steps[state["step"] - 1]
    if step.unanswered:
        executor.execute(run, step, Review(**state["review"] or {"step": step.number}))
    return {}


def advance(run: Run, *, rebuild: bool = False) -> Pause | None:
    """Run to the turn's answer, or to its next pause.

    With `rebuild`, the checkpoint is not trusted, and the graph starts again from the transcript.
    """
    saver = FencedSaver(run.task)
    graph = _graph().copy({"checkpointer": saver})
    config: RunnableConfig = {
        "configurable": {"thread_id": str(run.task.id)},
        "recursion_limit": 3 * (settings().max_schema_tool_calls + 3),
    }
    start: State | Command[Any] = State(step=0)
    stored = saver.stored(config) if not rebuild and len(run.log.steps) in run.cards else None
    if stored and _paused_at(stored, len(run.log.steps)):
        saver.start = stored
        start = Command(resume=True)  # it only wakes the graph: the decision is the card's row
    elif run.log.steps:
        saver.delete_thread(str(run.task.id))
    output = graph.invoke(start, config, context=run, durability="exit")
    pauses = output.get("__interrupt__")
    return Pause(Review(**pauses[0].value), saver) if pauses else None


def _paused_at(stored: CheckpointTuple, step: int) -> bool:
    values = stored.checkpoint["channel_values"]
    interrupted = any(channel == "__interrupt__" for _, channel, _ in stored.pending_writes or ())
    return (
        interrupted
        and values.keys() == {*State.__annotations__, "branch:to:confirm"}
        and values["step"] == step
    )


@cache
def _graph() -> Graph:
    builder = StateGraph(State, context_schema=Run)
    builder.add_node(agent).add_node(confirm).add_node(tools)
    builder.add_edge(START, "agent").add_edge("confirm", "tools").add_edge("tools", "agent")
    builder.add_conditional_edges(
        "agent", lambda state: END if state["finished"] else "confirm", ["confirm", END]
    )
    return builder.compile()
