"""Get one answer from the model, trying again where that can help, while the audience watches."""

from collections.abc import Callable

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from countersign.agent import executions
from countersign.agent.executions import Answer
from countersign.agent.run import OutOfTime, Run
from countersign.db import Tx
from countersign.messages import _
from countersign.models import failures
from countersign.models.messages import ModelError, Request
from countersign.tasks import leases
from countersign.text import storable

MODEL_ATTEMPTS = 3


class Overran(OutOfTime):
    """The invocation's time ran out on a step that the model had already been asked for."""


def answer(run: Run, number: int, build: Callable[[Tx], Request]) -> Answer:
    """The request is built in the transaction that reserves its cost. None is open during the call."""
    failed: list[ModelError] = []
    said = run.log.text(run.cards)

    def attempt() -> Answer:
        run.audience.rewind(said)  # first: a later invocation cannot know what a broken attempt streamed
        if not run.has_time():
            raise Overran if failed else OutOfTime
        with leases.holding(run.task) as tx:
            request = build(tx)
            execution_id = executions.reserve(tx, run.task, number, request, retries=len(failed))
        opening = ["\n\n"] if said else []

        def on_text(text: str) -> None:
            if not request.reply_schema:
                run.audience.text((opening.pop() if opening else "") + storable(text))

        try:
            answer = executions.call_model(run.task, execution_id, request, on_text)
        except ModelError as error:
            if error.symptom and error.symptom in [earlier.symptom for earlier in failed]:
                raise failures.reply_broken(_("The model's reply broke off in the same way twice.")) from None
            failed.append(error)
            raise
        run.audience.flush()
        return answer

    return Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, ModelError) and error.retryable),
        stop=stop_after_attempt(MODEL_ATTEMPTS),
        wait=wait_random_exponential(multiplier=0.5, max=8),
        reraise=True,
    )(attempt)
