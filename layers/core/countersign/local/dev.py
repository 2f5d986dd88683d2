"""`countersign dev`: the stack with its demo data and a ticking scheduler."""

import json
import signal
import threading
from ipaddress import IPv4Address
from pathlib import Path

from countersign import installation
from countersign.local import demo, stack
from countersign.local.postgres import OWNER
from countersign.local.private_files import write_private
from countersign.settings import settings


def serve(folder: Path, port: int, container_address: IPv4Address | None = None) -> None:
    stopped = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: stopped.set())
    with stack.running(folder, port, container_address=container_address) as running:
        installation.add_operator(running.postgres.url(OWNER), demo.OPERATOR)
        demo.seed()
        tokens = {
            user: running.issuer.token(user, workspace) for user, (workspace, _, _) in demo.users().items()
        }
        access = {
            "http_url": running.gateway.http_url,
            "ws_url": running.gateway.ws_url,
            "admin_database_url": running.postgres.url(),
            "tokens": {**tokens, "operator": running.issuer.token(demo.OPERATOR, None)},
            "container_settings": running.container_settings,
        }
        access_file = folder / "dev.json"
        write_private(access_file, json.dumps(access, indent=2))
        print(f"Countersign is ready at {running.gateway.http_url} (MODEL={settings().model})")
        if container_address:
            print(f"PostgreSQL and the public keys are also served on {container_address}, for containers.")
        print(f"Addresses and tokens are in {access_file}. Ctrl-C stops it.", flush=True)
        running.tick_until(stopped)
        access_file.unlink(missing_ok=True)
