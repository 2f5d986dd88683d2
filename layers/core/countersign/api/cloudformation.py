"""A custom resource. The stack waits until it is answered, so it answers once, whatever happens."""

import json
import threading
from collections.abc import Callable
from typing import Any

import httpx2
import psycopg
from aws_lambda_powertools.utilities.parameters import GetParameterError
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from countersign.errors import Problem
from countersign.logs import log_failure
from countersign.tasks.invocations import Invocation

SECONDS_TO_ANSWER = 30
MAX_REASON_CHARACTERS = 400  # escaped, and with the ids, the answer stays under its 4,096 bytes


def serve(event: dict[str, Any], context: Invocation, work: Callable[[], object]) -> dict[str, Any]:
    """Do the work on Create and Update. Delete undoes nothing."""
    unanswered = threading.Lock()

    def answer(status: str, reason: str = "") -> None:
        if unanswered.acquire(blocking=False):
            _send(event, status, reason)

    seconds = context.get_remaining_time_in_millis() / 1000 - SECONDS_TO_ANSWER
    deadline = threading.Timer(
        seconds, answer, ["FAILED", "It did not finish within the function's timeout."]
    )
    deadline.start()
    try:
        if event["RequestType"] != "Delete":
            work()
    except Exception as error:
        log_failure("The custom resource failed", error)
        answer("FAILED", _reason(error, context))
    else:
        answer("SUCCESS")
    finally:
        deadline.cancel()
        deadline.join()  # Lambda freezes threads when the handler returns
    return {}


def _reason(error: Exception, context: Invocation) -> str:
    if isinstance(error, Problem):
        return error.message
    unreachable = isinstance(error, psycopg.OperationalError) and not error.sqlstate
    # These name a host, a secret's ARN or a part of the schema, and never data.
    if unreachable or isinstance(error, GetParameterError):
        return str(error)
    if isinstance(error, psycopg.errors.InsufficientPrivilege | psycopg.errors.FeatureNotSupported):
        return f"The database refused: {error.diag.message_primary}"
    return f"{type(error).__qualname__}. See request {context.aws_request_id} in the functions' log."


@retry(
    retry=retry_if_exception_type(httpx2.HTTPError),
    stop=stop_after_attempt(4),
    wait=wait_fixed(0.5),
    reraise=True,
)
def _send(event: dict[str, Any], status: str, reason: str) -> None:
    body = {key: event[key] for key in ("StackId", "RequestId", "LogicalResourceId")}
    body |= {
        "Status": status,
        "Reason": reason[:MAX_REASON_CHARACTERS],
        "PhysicalResourceId": event.get("PhysicalResourceId", "schema"),  # a new one would mean a replacement
    }
    # The URL is signed for an empty content type.
    headers = {"Content-Type": ""}
    httpx2.put(event["ResponseURL"], content=json.dumps(body), headers=headers, timeout=5).raise_for_status()
