"""The manual's examples are run. `.ci/test_manual.py` runs its shell commands, and tests/console its JavaScript."""

import gzip
import hashlib
import json
import re
import shlex
from uuid import uuid4

import click
import httpx2
import psycopg
import pytest

from countersign import cli
from countersign.db import transaction
from countersign.local import demo
from countersign.local.postgres import OWNER
from tests.support.clients import HTTP, refusal
from tests.support.evaluations import evaluate
from tests.support.evidence import archived, stored
from tests.support.manual import examples
from tests.support.model import call

TOOL_CALLS = [example for example in examples("json") if example.mark]
COMMANDS = [
    line
    for example in examples("sh") + examples("console")
    for line in re.findall(r"\bcountersign ([^)\n]*)", example.text.replace("\\\n", ""))
]


@pytest.mark.parametrize("example", TOOL_CALLS, ids=str)
def test_a_tool_call_works_on_the_demo_workspace(crm, example):
    crm.member("sales", name="Demo Sales")
    if example.mark != "create_relation":  # its relation is one of the demo's
        with transaction(crm.id) as tx:
            demo.connect(tx)
    result = crm.admin.tool(example.mark, **json.loads(example.text))
    if "records" in result:
        assert all(one["values"]["Name"] in ("Store rollout", "Loyalty pilot") for one in result["records"])
    else:
        assert result["compared" if "groups" in result else "change"]


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_line_is_one_that_the_program_takes(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COUNTERSIGN_URL", "http://127.0.0.1")
    words = [str(uuid4()) if word.isupper() and len(word) > 2 else word for word in shlex.split(line, True)]
    for file in (tmp_path / word for word in words if re.fullmatch(r"[\w/]+\.(csv|json|toml|xlsx)", word)):
        file.parent.mkdir(exist_ok=True)
        file.touch()
    command = cli.program()
    while isinstance(command, click.Group):
        command = command.commands[words.pop(0)]
    assert command.make_context("countersign", words).args == []


@pytest.mark.parametrize("example", examples("sql"), ids=str)
def test_sql_runs_as_the_database_s_owner(stack, example):
    with psycopg.connect(stack.postgres.url(OWNER)) as owner, owner.transaction(force_rollback=True):
        owner.execute("CREATE TABLE workspace.note (tenant_id uuid NOT NULL, text text)")
        assert owner.execute(example.text).statusmessage != "UPDATE 0"


def test_the_frames_start_a_turn_and_are_all_answered(crm, model):
    model.will("Done.")
    chat, subscribe, watch_inbox, ping = map(
        json.loads, examples("json", on="protocol.md")[1].text.splitlines()
    )
    with crm.admin.socket() as socket:
        socket.send(**chat, agent="units")
        done = socket.until("done")[-1]
        socket.send(**subscribe | {"conversation_id": done["conversation_id"], "after": done["seq"] - 1})
        assert socket.receive() == done
        socket.send(**watch_inbox)
        assert socket.receive()["type"] == "inbox"
        socket.send(**ping)
        assert socket.receive()["type"] == "pong"


def test_the_error_is_the_one_that_the_server_sends(team):
    [example] = examples("json", on="errors.md")
    refused = refusal(team.admin.chat, "x" * 8001)
    assert json.loads(example.text) == {"error": {"code": refused.code, "message": refused.message}}


def test_the_suite_passes_an_agent_that_does_as_it_asks(team, model, invocations):
    [example] = examples("json", on="evaluate-a-model.md")
    model.will(call("update_record", object="Deals", record="Pilot", values={"City": "Riyadh"}), "Moved.")
    assert evaluate(team, invocations, json.loads(example.text))["passed"]


def test_the_upload_imports_its_file(crm):
    [example] = examples("python", on="import-and-export.md")
    token = {"Authorization": f"Bearer {crm.admin.token}"}
    with httpx2.Client(base_url=crm.admin.http_url, headers=token, trust_env=False) as api:
        exec(example.text, {"api": api, "httpx2": HTTP, "content": b"Name\nUploaded\n"})
    assert crm.admin.values("Deals")[-1]["Name"] == "Uploaded"


def test_the_envelope_s_check_passes_it_and_fails_an_altered_one(crm, model):
    [example] = examples("python", on="evidence.md")
    sound, modules = stored(crm, archived(crm, model)), {"gzip": gzip, "hashlib": hashlib, "json": json}
    exec(example.text, {**modules, "stored": sound})
    altered = gzip.compress(gzip.decompress(sound).replace(b"please do it", b"keep it"))
    with pytest.raises(AssertionError):
        exec(example.text, {**modules, "stored": altered})
