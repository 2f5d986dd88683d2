"""The Lambda handlers. Each kind of event imports only what it needs, to keep cold starts short."""

import gc
import time
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from countersign import logs
from countersign.db import deadlines, news
from countersign.tasks import invocations
from countersign.tasks.invocations import Invocation, Nudge, RunEvent, SendEvent, TellEvent, Work

Event = dict[str, Any]

# At the default, collecting while LangGraph is imported takes a sixth of a cold start.
gc.set_threshold(50_000)


def serve(event: Event, context: Invocation) -> Event:
    """`chat` and `resume` differ only in the routes that the template sends them."""
    with invocations.serving(context, _work), _logging(event, context), news.published_by(_publish):
        if _is_work(event):
            return _run(event)
        with deadlines.of_request(_age_seconds(event)) as deadline:
            if "http" in event.get("requestContext", {}):
                return _answer(event, context, deadline)
            from countersign.api import websocket

            return websocket.authorize(event) if event.get("type") == "REQUEST" else websocket.handle(event)


def schedule(event: Event, context: Invocation) -> Event:
    from countersign import wiring
    from countersign.worker import scheduler

    with invocations.serving(context, _work), _logging(event, context), news.published_by(_publish):
        return _run(event) if _is_work(event) else scheduler.tick(wiring.STAGES)


def send(event: Event, context: Invocation) -> Event:
    with invocations.serving(context, _work):
        _work(SendEvent())
    return {}


def migrate(event: Event, context: Invocation) -> Event:
    """CloudFormation's custom resource, `countersign bootstrap`, or with any other event a plain migration."""
    if "ResponseURL" in event:
        from countersign.api import cloudformation

        return cloudformation.serve(event, context, _install)
    if "bootstrap" in event:
        from countersign.api import bootstrap

        return bootstrap.serve(event["bootstrap"])
    return _install()


def _install() -> Event:
    from countersign import installation
    from countersign.db.connections import application_url, owner_url

    return {"applied": installation.install(owner_url(), application_url())}


def _logging(event: Event, context: Invocation) -> AbstractContextManager[None]:
    """A run logs under the id of the request that started it."""
    return logs.about_request(event.get("request_id") or context.aws_request_id)


def _age_seconds(event: Event) -> float:
    """The gateway's time runs during a cold start too. An event far older than its limit is a stored sample."""
    request = event.get("requestContext", {})
    age: float = time.time() - (request.get("timeEpoch") or request.get("requestTimeEpoch") or 0) / 1000
    return age if 0 < age < 2 * deadlines.REQUEST_SECONDS else 0


def _answer(event: Event, context: Invocation, deadline: deadlines.Deadline) -> Event:
    for _ in range(deadlines.DEADLOCK_ATTEMPTS):
        deadline.deadlocked = False
        response: Event = _rest()(event, context)
        if not deadline.deadlocked:
            break
    response.setdefault("headers", {})["x-request-id"] = context.aws_request_id
    return response


def _is_work(event: Event) -> bool:
    return "run_task" in event or "drain_queue" in event or "tell_watchers" in event


def _run(event: Event) -> Event:
    if "tell_watchers" in event:
        _work(TellEvent(**event))
    else:
        _work(RunEvent(**event) if "run_task" in event else Nudge())
    return {}


def _publish(noted: news.News) -> None:
    from countersign.conversations import watchers

    watchers.publish(noted)


def _work(event: Work) -> None:
    if isinstance(event, SendEvent):
        from countersign.deliveries import sender

        sender.send_due()
        return
    if isinstance(event, TellEvent):
        from countersign.conversations import watchers

        watchers.tell(news.News(**event.tell_watchers))
        return

    from countersign import runners
    from countersign.worker import workers

    runners.register()
    if isinstance(event, RunEvent):
        workers.work(event)
    else:
        workers.drain()


@cache
def _rest() -> Any:
    from mangum import Mangum

    from countersign.api.rest import app

    return Mangum(app(), lifespan="off")
