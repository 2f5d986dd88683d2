"""Why a model did not answer. A provider's own wording is never passed on: it can quote a key or a record."""

import re

from countersign.logs import logger
from countersign.messages import _, joined
from countersign.models.messages import ModelError

# Providers give these causes no status or code of their own.
_TOO_LONG = r"context.(length|window|size)|(input|prompt) is too long|too many input tokens"
_UNPARSED = r"failed to parse|error parsing tool call|invalid diff|expected .*format|invalid sequence"
_ADVICE = {
    r"signature|thinking.{1,2}block|reasoning.details": (
        _("It would not take the model's earlier reasoning back. Start a new conversation.")
    ),
    r"reasoning_effort": _(
        "Set a reasoning_effort that this model takes in MODEL_OPTIONS, or null for none."
    ),
    r"cachePoint|prompt caching": _("Set BEDROCK_PROMPT_CACHING to false."),
    r"--jinja|tool-call-parser": (
        _(
            "The server has tool calls turned off. Start llama.cpp with --jinja, or vLLM with a tool call parser."
        )
    ),
    r"support tool|tools? (use |calling )?(is|are) not supported": _(
        "Set MODEL to a model that can call tools."
    ),
    r"on-demand throughput": _(
        "Set MODEL to this model's inference profile, whose id starts like us. or global."
    ),
    r"model identifier|valid model": _("It does not know the model that MODEL names."),
    r"max_?(completion_)?tokens|maximum tokens": _("Set MODEL_MAX_TOKENS to a limit that this model allows."),
    r"unrecognized|unknown (name|param|field)|unsupported (param|value)|extra(neous)? (key|input)": (
        _(
            "It does not take one of the request's fields. Correct it, or remove it with null, in MODEL_OPTIONS."
        )
    ),
}


class Refused(ModelError):
    """An error that the provider itself sent. Making one logs it."""

    def __init__(self, status: int, code: object, request_id: object, wording: str) -> None:
        self.provider_status, self.provider_code, self.request_id = status, _label(code), _label(request_id)
        self._wording = f"{code} {wording}"
        cause = self._cause()
        super().__init__(
            cause.code, cause.message, retryable=cause.retryable, billed=cause.billed, symptom=cause.symptom
        )
        logger.warning(
            "The model's provider refused a request",
            status=status,
            code=self.provider_code,
            provider_request_id=self.request_id,
        )

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._wording, re.I))

    def _cause(self) -> ModelError:
        status, code = self.provider_status, self.provider_code
        if code == "content_filter":
            return filtered()
        if code == "insufficient_quota" or status == 402:  # the first is a 429 that waiting does not cure
            return misconfigured(_("The account with the model's provider has no quota left."))
        if status == 429 or code in ("rate_limit_exceeded", "ServiceQuotaExceededException"):
            return ModelError("model_throttled", _("The model is over its rate limit."), retryable=True)
        if status in (408, 504):
            return timed_out()
        if status in (401, 403):
            return misconfigured(
                _("The model's provider rejected the credentials, or denies them this model.")
            )
        if status == 404:
            return misconfigured(_("The model's provider does not know the model that MODEL names."))
        if status == 413 or self.says(_TOO_LONG):
            return context_too_long()
        if (status == 424 or status >= 500) and not self.says("--jinja"):  # llama.cpp says that with a 500
            return broken_off(symptom="unparsed") if self.says(_UNPARSED) else unavailable()
        advice = next(
            (advice for pattern, advice in _ADVICE.items() if self.says(pattern)),
            _("Check MODEL and its settings with `countersign doctor`."),
        )
        named = f"HTTP {status}, {code}" if code else f"HTTP {status}"
        return ModelError(
            "model_rejected_request",
            _("The model's provider refused the request ({status}). {advice}", status=named, advice=advice),
            retryable=False,
        )


def _label(value: object) -> str | None:
    """A code or an id, unless a server has put prose in its place."""
    return value if isinstance(value, str) and re.fullmatch(r"[\w.:=-]{1,80}", value, re.ASCII) else None


def may_recur(error: ModelError) -> bool:
    """Whether the reply itself may be what broke the stream. A provider that says it is overloaded is believed."""
    overloaded = isinstance(error, Refused) and error.says("overloaded|serviceUnavailable")
    return error.code == "model_unavailable" and not overloaded


def misconfigured(message: str) -> ModelError:
    return ModelError("model_misconfigured", message, retryable=False)


def unavailable() -> ModelError:
    return ModelError("model_unavailable", _("The model is unavailable. Try again shortly."), retryable=True)


def broken_off(symptom: str | None = None) -> ModelError:
    message = _("The model's reply broke off or could not be read. Try again shortly.")
    return ModelError("model_unavailable", message, retryable=True, symptom=symptom)


def reply_broken(how: str) -> ModelError:
    return ModelError("model_reply_broken", joined([how, _("Put the request another way.")]), retryable=False)


def timed_out() -> ModelError:
    message = _("The model did not answer in time (MODEL_TIMEOUT_SECONDS).")
    return ModelError("model_timeout", message, retryable=True, billed=True)


def too_slow() -> ModelError:
    return ModelError(
        "model_too_slow",
        _(
            "The model could not finish a reply in the time that a run has. Ask for less, or use a faster model."
        ),
        retryable=False,
    )


def context_too_long() -> ModelError:
    return ModelError(
        "model_context_too_long",
        _("The conversation is too long for the model. Ask for less, or start a new one."),
        retryable=False,
    )


def filtered() -> ModelError:
    return ModelError("model_filtered", _("The model's content filter stopped the reply."), retryable=False)


def truncated() -> ModelError:
    return ModelError(
        "model_reply_truncated",
        _("The reply was cut off at the model's output limit (MODEL_MAX_TOKENS). Ask for less at once."),
        retryable=False,
        billed=True,
    )
