"""Every setting, read from the environment variable of the same name in capitals."""

from functools import cache
from typing import Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

DEV_ISSUER = "countersign-dev"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, frozen=True, hide_input_in_errors=True)

    database_url: SecretStr = SecretStr("")
    database_secret_arn: str | None = None
    owner_database_url: SecretStr = SecretStr("")
    owner_database_secret_arn: str | None = None
    database_roots_url: str | None = Field(default=None, pattern="^https://")
    database_pool_size: int = Field(default=4, ge=4)  # a run, its checkpointer, its heartbeat, a digest

    oidc_issuer: str = ""
    oidc_audience: str = ""
    oidc_jwks_url: str = ""
    oidc_client_id: str | None = None
    oidc_scope: str = "openid email profile"
    user_claim: str = "sub"
    workspace_claim: str = "workspace"
    user_pool_id: str | None = None
    allowed_origins: str = ""

    model: str = "offline"
    model_max_tokens: PositiveInt | None = None  # by default, what suits the model's family
    model_timeout_seconds: PositiveFloat = 120
    model_options: str = ""  # read at each model call, so that a mistake in it stops nothing else
    bedrock_prompt_caching: bool = True
    openai_base_url: str | None = None
    openai_api_key: SecretStr | None = None
    model_tools: str = ""
    tool_modules: str = ""

    ai_v2_enabled: bool = True
    max_schema_tool_calls: PositiveInt = 25
    max_ai_deletes_per_turn: NonNegativeInt = 5
    proposal_delete_minutes: int = Field(default=60, ge=1, le=10**6)
    max_listed_objects: NonNegativeInt = 60
    max_message_characters: PositiveInt = 8000
    history_messages: PositiveInt = 40
    card_expiry_days: PositiveFloat = 7
    task_lease_seconds: PositiveFloat = 60
    rest_wait_seconds: PositiveFloat = 25
    max_request_records: PositiveInt = 20_000
    scheduler_interval_seconds: PositiveFloat = 5

    task_max_steps: PositiveInt = 60
    task_max_cost_cents: PositiveInt = 500

    max_member_requests: int = Field(default=3000, ge=1, le=10**9)
    member_request_minutes: int = Field(default=24 * 60, ge=1, le=10**6)
    max_member_file_bytes: PositiveInt = 2 * 1024**3
    file_days: float = Field(default=30, gt=0, le=36_500)
    frame_days: float = Field(default=30, gt=0, le=36_500)
    closed_card_days: float = Field(default=90, gt=0, le=36_500)

    shadow_window_hours: float = Field(default=24, gt=0, le=8760)
    autonomy_window_days: int = Field(default=30, ge=1, le=3650)
    autonomy_min_samples: PositiveInt = 20
    autonomy_min_reliability: float = Field(default=0.9, gt=0, lt=1)
    autonomy_min_eval_score: float = Field(default=0.9, ge=0, le=1)

    # In cents for a million tokens.
    input_token_price: NonNegativeFloat = 300
    output_token_price: NonNegativeFloat = 1500
    cache_read_token_price: NonNegativeFloat = 30
    cache_write_token_price: NonNegativeFloat = 375

    build_credit_weight: NonNegativeInt = 5
    opening_credits: NonNegativeInt = 100_000

    sender_function: str = "sender"
    websocket_endpoint: str | None = None
    websocket_url: str | None = None
    files_bucket: str | None = None
    evidence_bucket: str | None = None

    mail_sender: str = ""  # with none, no mail is sent
    mail_per_second: float = Field(default=10, ge=0.5)  # slower, and a batch of mails could outlast its lease
    console_url: str = ""

    # Lambda and `sam local` set these.
    aws_lambda_function_name: str | None = None
    aws_sam_local: bool = False

    @property
    def other_origins(self) -> list[str]:
        return self.allowed_origins.replace(",", " ").split()

    @property
    def deployed(self) -> bool:
        return bool(self.aws_lambda_function_name) and not self.aws_sam_local

    @model_validator(mode="after")
    def _no_dev_sign_in_when_deployed(self) -> Self:
        unprotected_keys = self.oidc_jwks_url and not self.oidc_jwks_url.startswith("https://")
        if self.deployed and (self.oidc_issuer == DEV_ISSUER or unprotected_keys):
            raise ValueError("A deployed function needs a real OIDC_ISSUER and an https OIDC_JWKS_URL.")
        return self

    @model_validator(mode="after")
    def _mail_can_link_to_the_console(self) -> Self:
        if self.mail_sender and not self.console_url:
            raise ValueError("MAIL_SENDER needs CONSOLE_URL.")
        return self


@cache
def settings() -> Settings:
    return Settings()
