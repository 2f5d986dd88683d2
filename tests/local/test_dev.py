import contextlib
import signal
import subprocess

import psycopg
import pytest

from tests.support import rules
from tests.support.clients import eventually
from tests.support.dev_process import DevProcess, clean_environment, command


def test_a_card_outlives_the_stack_and_its_write_runs_once(tmp_path):
    with DevProcess(tmp_path / "a folder") as first:
        assert first.access["http_url"] in first.greeting
        assert (first.folder / "dev.json").stat().st_mode & 0o777 == 0o600
        users = {"admin", "manager", "sales", "viewer", "other_admin", "operator"}
        assert first.access["tokens"].keys() == users
        rules.ask(first.person("sales"), record="Store rollout")
        assert len(rules.inbox(first.person("manager"))) == 1
        seen = {
            user: len(first.person(user).get("/objects")["items"])
            for user in ("admin", "sales", "other_admin")
        }
        assert seen == {"admin": 6, "sales": 5, "other_admin": 0}
        paused = first.person("admin").chat("add a Budget field to Deals")
        assert "Budget" not in first.person("admin").field_names("Deals")

        rival = command("dev", "--port", 0, "--data-dir", first.folder)
        refused = subprocess.run(rival, env=clean_environment(), capture_output=True, text=True)
        assert (refused.returncode, "already running" in refused.stderr) == (1, True)
        first.process.kill()  # its PostgreSQL is left behind, and the next start must deal with that

    with DevProcess(first.folder) as second:
        done = second.person("admin").approve(paused)
        assert [change["label"] for change in done["changes"]] == ["Add the field Budget to Deals"]
        assert second.person("admin").field_names("Deals").count("Budget") == 1

        with contextlib.closing(psycopg.connect(second.access["admin_database_url"])) as blocker:
            blocker.execute("LOCK ai.agent_execution")
            second.person("admin").post("/tasks", goal="how many deals")
            eventually(lambda: blocker.execute("SELECT FROM pg_locks WHERE NOT granted").fetchall())
            assert second.stop(signal.SIGINT) == 0  # with that run under way
        with pytest.raises(psycopg.OperationalError):
            psycopg.connect(second.access["admin_database_url"])
