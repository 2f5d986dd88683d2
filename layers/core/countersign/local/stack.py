"""Start and stop the whole dev stack in this process."""

import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

from filelock import FileLock, Timeout

from countersign.db.connections import close_pool
from countersign.errors import Conflict
from countersign.local.containers import ContainerAccess
from countersign.local.functions import CONCURRENCY, Functions
from countersign.local.gateway import Gateway
from countersign.local.issuer import AUDIENCE, Issuer
from countersign.local.mailbox import SENDER, Mailbox
from countersign.local.object_store import BUCKET, EVIDENCE_BUCKET, PREFIX, ObjectStore
from countersign.local.postgres import APPLICATION, OWNER, Postgres
from countersign.settings import DEV_ISSUER, settings


@dataclass(frozen=True)
class Stack:
    postgres: Postgres
    functions: Functions
    gateway: Gateway
    issuer: Issuer
    mailbox: Mailbox
    container_settings: dict[str, str] | None

    def tick_until(self, stopped: threading.Event) -> None:
        while not stopped.is_set():
            self.functions.notify("scheduler", {"source": "aws.scheduler"})
            stopped.wait(settings().scheduler_interval_seconds)


@contextmanager
def running(
    folder: Path, port: int, *, durable: bool = True, container_address: IPv4Address | None = None
) -> Iterator[Stack]:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with ExitStack() as cleanup:
        try:
            cleanup.enter_context(FileLock(folder / "stack.lock", timeout=0))
        except Timeout:
            raise Conflict("stack_running", f"A dev stack is already running in {folder}.") from None
        postgres, functions, issuer = (
            Postgres(folder, durable=durable, container_address=container_address),
            Functions(),
            Issuer(folder / "key.json"),
        )
        cleanup.callback(postgres.stop)
        cleanup.callback(close_pool)
        cleanup.callback(functions.close)
        mailbox = Mailbox(folder / "mail")
        gateway = Gateway(port, functions, issuer, ObjectStore(folder / "objects"), mailbox)
        cleanup.callback(gateway.stop)
        containers = ContainerAccess(container_address, issuer) if container_address else None
        if containers:
            cleanup.callback(containers.stop)
            containers.start()
        postgres.start()
        _configure(postgres, gateway)
        functions.call("migrate", {})
        gateway.start()
        yield Stack(
            postgres,
            functions,
            gateway,
            issuer,
            mailbox,
            containers.settings(postgres, gateway.http_url) if containers else None,
        )


def _configure(postgres: Postgres, gateway: Gateway) -> None:
    """Set the handlers up through their environment, as on AWS."""
    os.environ.update(
        DATABASE_URL=postgres.url(APPLICATION),
        OWNER_DATABASE_URL=postgres.url(OWNER),
        DATABASE_POOL_SIZE=str(3 * CONCURRENCY),
        OIDC_ISSUER=DEV_ISSUER,
        OIDC_AUDIENCE=AUDIENCE,
        OIDC_JWKS_URL=f"{gateway.http_url}/dev/jwks.json",
        WEBSOCKET_ENDPOINT=gateway.aws_url,
        WEBSOCKET_URL=gateway.ws_url,
        AWS_ENDPOINT_URL_LAMBDA=gateway.aws_url,
        AWS_ENDPOINT_URL_S3=gateway.http_url + PREFIX,
        AWS_ENDPOINT_URL_SESV2=gateway.aws_url,
        MAIL_SENDER=SENDER,
        MAIL_PER_SECOND="1000",
        CONSOLE_URL=gateway.http_url,
        FILES_BUCKET=BUCKET,
        EVIDENCE_BUCKET=EVIDENCE_BUCKET,
        AWS_EC2_METADATA_DISABLED="true",
        no_proxy=",".join(
            filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"])
        ),
    )
    os.environ.setdefault("AWS_DEFAULT_REGION", os.environ.get("AWS_REGION", "us-east-1"))
    settings.cache_clear()
    if not settings().model.startswith("bedrock:"):  # only Bedrock needs real credentials
        os.environ.update(AWS_ACCESS_KEY_ID="local", AWS_SECRET_ACCESS_KEY=secrets.token_hex(20))
