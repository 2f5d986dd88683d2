"""What is said to and by a model, in no provider's dialect. The transcript stores these.

Evidence hashes their JSON, so a field that is added later must be left out of it at its default.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol

from pydantic import BaseModel, Field

from countersign.errors import Unavailable


class UserMessage(BaseModel):
    role: Literal["user"] = "user"
    text: str


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    fault: str | None = None  # why the arguments could not be read; such a call never runs
    # The provider's own fields, such as Gemini's signature, which it wants back unchanged.
    extra: dict[str, Any] = Field(default_factory=dict, exclude_if=operator.not_)


class Usage(BaseModel, frozen=True):
    input_tokens: int = 0  # not counting those read from or written to a cache
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class Reply(BaseModel):
    role: Literal["assistant"] = "assistant"
    text: str = ""
    calls: list[ToolCall] = Field(default_factory=list)
    # The provider's own blocks, which it wants back unchanged.
    reasoning: list[dict[str, Any]] = Field(default_factory=list)
    usage: Usage = Usage()
    model: str = ""
    prefix: str = Field(
        default="", exclude_if=operator.not_
    )  # a digest of the request that led to `reasoning`


class ToolResult(BaseModel):
    role: Literal["tool"] = "tool"
    call_id: str
    tool: str
    content: dict[str, Any]
    # The message of its error in the task's language, where that is not English. No model is sent it.
    translated: str | None = Field(default=None, exclude_if=operator.not_)

    @property
    def error_code(self) -> str | None:
        return self.content["error"]["code"] if "error" in self.content else None


Message = Annotated[UserMessage | Reply | ToolResult, Field(discriminator="role")]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class Request:
    instructions: str  # the same for every call of an agent, so a provider can cache it
    context: str  # the rest of the system prompt
    messages: list[Message]  # starts with the user; each call is followed by its result; nothing is blank
    tools: list[ToolSpec]
    first_token_seconds: float = 60  # the silence allowed, unless MODEL_TIMEOUT_SECONDS is longer
    reply_schema: dict[str, Any] | None = (
        None  # the reply's text is to be JSON of this shape, for the program
    )


class ModelError(Unavailable):
    def __init__(
        self, code: str, message: str, *, retryable: bool, billed: bool = False, symptom: str | None = None
    ) -> None:
        super().__init__(code, message)
        self.retryable = retryable
        self.billed = billed  # the provider may charge for the call, though it reported no usage
        self.symptom = symptom  # equal for two replies that broke off in the same way


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def reply(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """One attempt, with text passed on as it arrives. Raises ModelError; the caller retries."""
