"""The graph: agent, confirm, tools. Each node first looks in the transcript, so any can safely run again."""

from functools import cache
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt

from countersign.agent import asking, executor, fixed_calls, gate
from countersign.agent.checkpoints import FencedSaver
from countersign.agent.run import Review, Run
from countersign.settings import settings


class State(TypedDict, total=False):
    step: int
    finished: bool


Graph = CompiledStateGraph[State, Run, State, State]


def agent(state: State, runtime: Runtime[Run]) -> State:
    run, done = runtime.context, state["step"]
    if run.task.input.saved_calls and not run.log.steps:
        fixed_calls.prepare(run)
    if run.task.input.fixed_calls and done == len(run.log.steps):
        return {"finished": True}
    step = run.log.steps[done] if done < len(run.log.steps) else asking.ask(run)
    # The model is told once that it is past the limit, and may then only answer.
    if step.reply.calls and gate.calls_left(run, step) < 0:
        raise gate.tool_limit_reached(0)
    return {"step": step.number, "finished": not step.reply.calls}


def confirm(state: State, runtime: Runtime[Run]) -> State:
    run = runtime.context
    step = run.log.steps[state["step"] - 1]
    if step.number in run.cards or not step.unanswered:
        run.review = Review(step.number)
        return {}
    run.review = gate.review(run, step)
    if run.review.drafts:
        executor.keep_drafts(run, step, run.review.drafts)
    while run.review.card:  # a resume value left over from an earlier card answers nothing
        interrupt(step.number)
    return {}


def tools(state: State, runtime: Runtime[Run]) -> State:
    run = runtime.context
    step = run.log.steps[state["step"] - 1]
    if step.unanswered:
        executor.execute(run, step, run.review)
    return {}


def advance(run: Run, *, rebuild: bool = False) -> FencedSaver | None:
    """Run to the turn's answer, or to its next pause. At a pause it returns the checkpoint, which is yet to be saved.

    With `rebuild`, the checkpoint is not trusted, and the graph starts again from the transcript.
    """
    saver = FencedSaver()
    graph = _graph().copy({"checkpointer": saver})
    config: RunnableConfig = {
        "configurable": {"thread_id": str(run.task.id)},
        "recursion_limit": 3 * (settings().max_schema_tool_calls + 3),
    }
    start: State | Command[Any] = State(step=0)
    decided = not rebuild and len(run.log.steps) in run.cards
    stored = saver.restore(config, run.checkpoint) if run.checkpoint and decided else None
    if stored and _paused_at(stored, len(run.log.steps)):
        saver.start = stored
        start = Command(resume=True)  # it only wakes the graph: the decision is the card's row
    elif run.checkpoint:
        saver.delete_thread(str(run.task.id))
    output = graph.invoke(start, config, context=run, durability="exit")
    return saver if output.get("__interrupt__") else None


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
