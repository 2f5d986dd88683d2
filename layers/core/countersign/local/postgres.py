"""A private PostgreSQL server on loopback, with the same split of roles as on Aurora."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from ipaddress import IPv4Address
from pathlib import Path

import psycopg
from pydantic import BaseModel, Field

from countersign.errors import Unavailable
from countersign.local import postgres_programs
from countersign.local.private_files import write_private

OWNER = "countersign_owner"
APPLICATION = "countersign_app"
DATABASE = "countersign"
SERVER_USER = "nobody"  # when started by root
LOOPBACK = "127.0.0.1"


class _Access(BaseModel):
    port: int = 0
    passwords: dict[str, str] = Field(
        default_factory=lambda: {role: secrets.token_hex(16) for role in ("postgres", OWNER, APPLICATION)}
    )


class Postgres:
    def __init__(
        self, folder: Path, *, durable: bool = True, container_address: IPv4Address | None = None
    ) -> None:
        self._data = folder / "postgres"
        self._log = folder / "postgres.log"
        self._access_file = folder / "postgres.json"
        self._durable = durable
        self._addresses = {LOOPBACK, str(container_address or LOOPBACK)}
        saved = self._access_file.exists()
        self._access = _Access.model_validate_json(self._access_file.read_bytes()) if saved else _Access()
        version = self._data / "PG_VERSION"
        self._programs = postgres_programs.find(int(version.read_text()) if version.exists() else None)
        self._server: subprocess.Popen[bytes] | None = None

    def url(self, role: str = "postgres", database: str = DATABASE, host: str = LOOPBACK) -> str:
        return f"postgresql://{role}:{self._access.passwords[role]}@{host}:{self._access.port}/{database}"

    def start(self) -> None:
        if not self._data.exists():
            self._initialize()
        if (self._data / "postmaster.pid").exists():  # the last stack in this folder was killed
            self._spawn(self._data, "pg_ctl", "stop", "--mode=fast").wait()
        self._access.port = _free_port(self._access.port)
        write_private(self._access_file, self._access.model_dump_json())
        self._write_client_rules()
        options = {
            "listen_addresses": ",".join(sorted(self._addresses)),
            "port": self._access.port,
            "unix_socket_directories": "",
            "max_connections": 200,
            "fsync": self._durable,
            "log_min_error_statement": "panic",  # statements hold record values
        }
        self._server = self._spawn(
            self._data, "postgres", *(f"--{name}={value}" for name, value in options.items())
        )
        self._wait_until_ready(self._server)
        self.create_database(DATABASE)

    def stop(self) -> None:
        if self._server:
            self._server.send_signal(signal.SIGINT)
            self._server.wait()
            self._server = None

    def create_database(self, name: str) -> None:
        """Create the database unless it exists. Its owner, like Aurora's master user, is no superuser."""
        with psycopg.connect(self.url(database="postgres"), autocommit=True) as admin:
            if not admin.execute("SELECT FROM pg_roles WHERE rolname = %s", [OWNER]).rowcount:
                admin.execute(
                    f"CREATE ROLE {OWNER} LOGIN CREATEROLE PASSWORD '{self._access.passwords[OWNER]}'"
                )
            if not admin.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
                admin.execute(f'CREATE DATABASE "{name}" OWNER {OWNER}')

    def _write_client_rules(self) -> None:
        """Write who may connect. A container gets the functions' two logins, and never the superuser."""
        rules = [f"host all all {LOOPBACK}/32"]
        if len(self._addresses) > 1:
            rules.append(f"host all {OWNER},{APPLICATION} samenet")
        (self._data / "pg_hba.conf").write_text("".join(f"{rule} scram-sha-256\n" for rule in rules))

    def _initialize(self) -> None:
        """Run initdb in a separate folder, so that an interrupted attempt is never taken for a database."""
        unfinished = self._data.with_suffix(".new")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(mode=0o700)
        options = ["--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"]
        locale = "--locale=C.UTF-8" if sys.platform == "linux" else "--locale=en_US.UTF-8"
        with tempfile.NamedTemporaryFile("w") as password:
            print(self._access.passwords["postgres"], file=password, flush=True)
            if postgres_programs.running_as_root():
                shutil.chown(password.name, SERVER_USER)
            failed = self._spawn(unfinished, "initdb", *options, locale, f"--pwfile={password.name}").wait()
        if failed:
            raise self._failure("initdb failed")
        write_private(self._access_file, self._access.model_dump_json())
        unfinished.rename(self._data)

    def _spawn(self, data: Path, program: str, *args: str) -> subprocess.Popen[bytes]:
        folder = os.open(data, os.O_RDONLY)
        path, identity = str(data), {}
        if postgres_programs.running_as_root():
            # Postgres refuses root. Its user may be unable to cross the folders above the data, so it
            # is handed the open folder instead.
            user = pwd.getpwnam(SERVER_USER)
            os.fchown(folder, user.pw_uid, user.pw_gid)
            path = f"/proc/self/fd/{folder}"
            identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        with self._log.open("ab") as log:
            process: subprocess.Popen[bytes] = subprocess.Popen(  # type: ignore[call-overload]
                [self._programs / program, *args],
                env={"PGDATA": path, "PATH": os.defpath, "LC_ALL": "C"},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[folder],
                start_new_session=True,  # Ctrl-C reaches the stack, which stops the server last
                **identity,
            )
        os.close(folder)
        return process

    def _wait_until_ready(self, server: subprocess.Popen[bytes]) -> None:
        while server.poll() is None:
            try:
                psycopg.connect(self.url(database="postgres")).close()
                return
            except psycopg.OperationalError as error:
                if "password" in str(error):
                    break
                time.sleep(0.05)
        raise self._failure("PostgreSQL did not start")

    def _failure(self, what: str) -> Unavailable:
        last_lines = "\n".join(self._log.read_text(errors="replace").splitlines()[-8:])
        return Unavailable("database_unavailable", f"{what}. The end of {self._log}:\n{last_lines}")


def _free_port(preferred: int) -> int:
    try:
        probe = socket.create_server(("127.0.0.1", preferred))
    except OSError:
        probe = socket.create_server(("127.0.0.1", 0))
    with probe:
        return int(probe.getsockname()[1])
