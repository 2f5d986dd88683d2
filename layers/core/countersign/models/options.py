"""MODEL_OPTIONS: what the operator adds to each request."""

import json
from typing import Any

from countersign.messages import _
from countersign.models import failures
from countersign.settings import settings


def configured() -> dict[str, Any]:
    try:
        options = json.loads(settings().model_options or "{}")
    except ValueError as error:
        raise failures.misconfigured(
            _("MODEL_OPTIONS is not valid JSON: {cause}.", cause=str(error))
        ) from None
    if not isinstance(options, dict):
        raise failures.misconfigured(
            _("MODEL_OPTIONS must be a JSON object, such as {example}.", example='{"temperature": 0}')
        )
    return options


def merged(body: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """Apply the options as a JSON merge patch: objects are merged, and null removes a field."""
    result = dict(body)
    for key, value in options.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result
