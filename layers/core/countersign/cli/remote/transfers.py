"""Move files to and from the server, and follow work that it runs as a task."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from countersign.cli.remote import screen
from countersign.cli.remote.client import Client, Json, Refused
from countersign.text import storable
from countersign.workspace.limits import MAX_DIRECT_BYTES, MAX_FILE_BYTES

POLL_SECONDS = 0.3
HELD = 3  # the exit status of work that waits for approval, so that a script does not take it for done


def upload(client: Client, file: Path) -> str:
    try:
        with file.open("rb") as opened:
            content = opened.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise click.ClickException(f"Cannot read {file}: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise click.ClickException(
            f"{file} is over {MAX_FILE_BYTES >> 20} MB, the most that can be uploaded."
        )
    named = {"name": storable(file.name)}
    if len(content) <= MAX_DIRECT_BYTES:
        return str(client.request("POST", "/files", params=named, content=content)["file"])
    return post_form(client, client.request("POST", "/files/uploads", json=named), content)


def upload_archive(client: Client, file: Path) -> str:
    """Like `upload`, but the file is never read into memory."""
    try:
        with file.open("rb") as content:
            if not (size := file.stat().st_size):
                raise click.ClickException(f"{file} is empty.")
            form = client.request(
                "POST", "/archives/uploads", json={"name": storable(file.name), "bytes": size}
            )
            return post_form(client, form, content)
    except OSError as error:
        raise click.ClickException(f"Cannot read {file}: {error.strerror}.") from None


def post_form(client: Client, form: Json, content: bytes | IO[bytes]) -> str:
    """Send a file to the file store with a presigned form, and return its reference."""
    response = client.reach("POST", form["url"], data=form["fields"], files={"file": content})
    if not response.is_success:
        raise click.ClickException(f"The file store refused the upload: HTTP {response.status_code}.")
    return str(form["file"])


def save(client: Client, path: str, file: Path) -> None:
    with replacing(file) as output:
        client.download(path, output)


@contextmanager
def replacing(file: Path) -> Iterator[IO[bytes]]:
    """Give an open file that only its owner can read. It takes the place of `file` once the block has succeeded."""
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".countersign-") as folder:
            partial = Path(folder, "partial")
            partial.touch(0o600)
            with partial.open("wb") as output:
                yield output
            partial.replace(file)
    except OSError as error:
        raise click.ClickException(f"Cannot write {file}: {error.strerror}.") from None


def perform(client: Client, doing: str, path: str, **options: Any) -> Json:
    """Make a request and return its result, following its task if it starts one. Ctrl-C cancels the task."""
    response = client.send("POST", path, **options)
    answer = client.read(response)
    if response.status_code != 202:
        return answer
    try:
        task = _follow(client, doing, answer)
    except KeyboardInterrupt:
        task = client.request("POST", f"/tasks/{answer['id']}/cancel")
    if task["status"] == "awaiting_human":
        screen.show_card(task["turn"]["confirmation"])
        screen.note(f"It runs once it is signed, as the task {task['id']}.")
        raise click.exceptions.Exit(HELD)
    if task["error"]:
        raise Refused(task["error"])
    if task["status"] == "canceled":
        raise click.ClickException("Canceled. Nothing was changed.")
    return dict(task["result"])


def _follow(client: Client, doing: str, task: Json) -> Json:
    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)
    ) as bars:
        bar = bars.add_task(doing)
        while True:
            if progress := task["progress"]:
                bars.update(bar, completed=progress["done"], total=progress["total"])
            if task["completed_at"] or task["status"] == "awaiting_human":
                return task
            time.sleep(POLL_SECONDS)
            try:
                task = client.get(f"/tasks/{task['id']}")
            except click.ClickException as error:
                raise click.ClickException(f"{error.message} Task {task['id']} may still finish.") from None
