"""Structured logs and metrics. Neither may carry a token, a secret or a record's value."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import MetricUnit, single_metric

from countersign.settings import settings

logger = Logger(service="countersign")

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def _add_request_id(record: logging.LogRecord) -> bool:
    if current := request_id.get():
        record.request_id = current
    return True


logger.addFilter(_add_request_id)


@contextmanager
def about_request(its_id: str) -> Iterator[None]:
    """Put the id on each line that the block logs. Unlike the logger's own keys, it is safe among threads."""
    token = request_id.set(its_id)
    try:
        yield
    finally:
        request_id.reset(token)


def log_failure(message: str, error: BaseException, **context: Any) -> None:
    """Log an error's type and stack. Its message stays out, because drivers quote values in theirs."""
    logger.error(
        message,
        error_type=type(error).__qualname__,
        sqlstate=getattr(error, "sqlstate", None),
        stack=[f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)],
        **context,
    )


def count(metric: str, value: int = 1) -> None:
    if settings().aws_lambda_function_name:
        with single_metric(name=metric, unit=MetricUnit.Count, value=value, namespace="Countersign"):
            pass


@contextmanager
def isolated(stage: str, **context: Any) -> Iterator[None]:
    """A failure in the block is logged and counted, and what follows the block still runs."""
    try:
        yield
    except Exception as error:
        log_failure("Part of a scheduler stage failed", error, stage=stage, **context)
        count("StageFailures")


class InvocationFailed(Exception):
    pass


def discreet(handler: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Lambda logs the message of any error that leaves a handler, so only the error's type may leave."""

    def guarded(event: Any, context: Any) -> Any:
        logger.append_keys(request_id=context.aws_request_id)
        try:
            return handler(event, context)
        except Exception as error:
            if error.args == ("Unauthorized",):  # the authorizer's way to answer 401
                raise
            log_failure("An invocation failed", error)
            count("RequestsFailed")
            raise InvocationFailed(type(error).__qualname__) from None

    return guarded
