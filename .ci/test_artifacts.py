"""What `sam build` made, run on Lambda's Python through `make invoke`. Each event gets a process of its own."""

import json
import shlex
import subprocess
from pathlib import Path

import psycopg
import pytest

from countersign.db.migrate import migration_files
from countersign.local.sample_events import turn_in
from countersign.wiring import STAGES
from tests.support.automations import add_trigger, set_deal
from tests.support.dev_process import DevProcess, clean_environment

ROOT = Path(__file__).parent.parent
BUILD = ROOT / ".aws-sam/build"
LAYER = BUILD / "CoreLayer/python"
SAM = ".tools/sam/bin/python .ci/sam_without_docker.py"
MAX_BYTES = 180_000_000  # of Lambda's 250 MB

IMPORT_EVERYTHING = """
import importlib, pkgutil, sys
sys.path.insert(0, sys.argv[1])
import countersign
for module in pkgutil.walk_packages(countersign.__path__, "countersign."):
    importlib.import_module(module.name)
"""


def files_in(folder):
    return {file.relative_to(folder) for file in folder.rglob("*") if file.is_file()}


def size_of(folder):
    return sum((folder / file).stat().st_size for file in files_in(folder))


def test_each_function_fits_with_its_layer():
    largest = size_of(LAYER) + max(map(size_of, BUILD.glob("*Function")))
    print(f"{largest / 1e6:.1f} MB")
    assert largest < MAX_BYTES


def test_the_layer_has_the_whole_package_but_for_the_command_line_and_the_dev_stack():
    source = files_in(ROOT / "layers/core/countersign")
    shipped = {
        file for file in source if file.parts[0] not in ("cli", "local") and "__pycache__" not in file.parts
    } - {Path("db/schema.sql")}
    bytecode = {
        file.parent / f"__pycache__/{file.stem}.cpython-313.pyc" for file in shipped if file.suffix == ".py"
    }
    assert files_in(LAYER / "countersign") == shipped | bytecode


def test_every_module_imports_from_the_layer_alone():
    python = ROOT / ".tools/runtime/bin/python"
    subprocess.run([python, "-I", "-S", "-B", "-c", IMPORT_EVERYTHING, LAYER], env={}, check=True)


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    """Its own scheduler ticks only at the start, so that all later work is the artifacts'."""
    folder = tmp_path_factory.mktemp("dev")
    with DevProcess(
        folder, "--container-address", "127.0.0.2", SCHEDULER_INTERVAL_SECONDS="86400"
    ) as running:
        yield running


def make_invoke(folder, event, *options):
    args = shlex.join(["--data-dir", str(folder), *options])
    command = [
        "make",
        "--silent",
        "--old-file=.venv/.ready",
        "invoke",
        f"EVENT={event}",
        f"SAM={SAM}",
        f"ARGS={args}",
    ]
    return subprocess.run(command, cwd=ROOT, env=clean_environment(), capture_output=True, text=True)


@pytest.fixture
def invoke(dev):
    def call(event, *options, folder=dev.folder):
        done = make_invoke(folder, event, *options)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    return call


def test_migrate_fills_an_empty_database_once(dev, invoke, tmp_path):
    settings = dict(dev.access["container_settings"])
    for name in ("DATABASE_URL", "OWNER_DATABASE_URL"):
        settings[name] = settings[name].rpartition("/")[0] + "/empty"
    with psycopg.connect(dev.access["admin_database_url"], autocommit=True) as admin:
        admin.execute("CREATE DATABASE empty OWNER countersign_owner")
    (tmp_path / "dev.json").write_text(json.dumps({**dev.access, "container_settings": settings}))
    assert invoke("migrate", folder=tmp_path)["applied"] == list(migration_files())
    assert invoke("migrate", folder=tmp_path)["applied"] == []


def test_chat_pauses_in_one_process_and_resume_finishes_in_another(dev, invoke):
    admin = dev.person("admin")
    assert invoke("chat-authorize")["policyDocument"]["Statement"][0]["Effect"] == "Allow"
    assert turn_in(invoke("chat"))["status"] == "awaiting_confirmation"
    assert "Budget" not in admin.field_names("Deals")
    assert [change["label"] for change in turn_in(invoke("resume"))["changes"]] == [
        "Add the field Budget to Deals"
    ]
    assert admin.field_names("Deals").count("Budget") == 1


def test_a_rest_turn_keeps_its_text_and_parses_values_with_the_layers_data(dev, invoke):
    name = "مؤسسة $5 `id` $(HOME)"
    paused = invoke("chat-rest", "--message", f"أضف سجلًا إلى العميل: الاسم = {name}، الجوال = 0501234567")
    assert paused["body"]["status"] == "awaiting_confirmation"
    assert invoke("resume-rest")["body"]["status"] == "completed"
    [record] = [values for values in dev.person("admin").values("العميل") if values["الاسم"] == name]
    assert record["الجوال"] == "+966501234567"


def test_the_scheduler_runs_every_stage_and_the_tasks_that_it_finds(dev, invoke):
    admin = dev.person("admin")
    add_trigger(admin, goal="create a Contacts record with Name = Buyer")
    set_deal(admin, Stage="Won")
    before = admin.get("/approvals")["items"]
    tick = invoke("scheduler")
    assert list(tick) == [name for name, _ in STAGES]
    assert (tick["triggered"], tick["dispatched"]) == (1, 1)
    assert len(admin.get("/approvals")["items"]) == len(before) + 1


def test_mcp_is_served(invoke):
    listed = invoke("chat-mcp")["body"]["result"]
    assert not listed["isError"] and "Deals" in listed["content"][0]["text"]


def test_the_console_is_served(invoke):
    page = invoke("chat-rest", "--route", "GET /")
    assert "<title>Countersign</title>" in page["body"]


def test_a_function_that_fails_fails_the_command(dev):
    done = make_invoke(dev.folder, "scheduler", "--body", '{"run_task": "not an id"}')
    assert (done.returncode, json.loads(done.stdout)["errorType"]) == (2, "InvocationFailed")
