"""AWS clients, each built on first use so that a request pays only for those it needs."""

import threading
from functools import cache
from typing import Any

_building = threading.Lock()  # a boto3 session is not thread-safe


@cache
def session() -> Any:
    import boto3

    return boto3.Session()


@cache
def client(service: str, endpoint_url: str | None = None) -> Any:
    from botocore.config import Config

    config = Config(connect_timeout=3, read_timeout=10, max_pool_connections=32, retries={"mode": "standard"})
    if service == "s3":  # presigned URLs otherwise get the old signature and the global endpoint
        config = config.merge(Config(signature_version="s3v4", s3={"addressing_style": "virtual"}))
    if service == "sesv2":  # a repeat could send a mail twice, so only the outbox decides on one
        config = config.merge(Config(retries={"mode": "standard", "total_max_attempts": 1}))
    with _building:
        return session().client(service, endpoint_url=endpoint_url, config=config)
