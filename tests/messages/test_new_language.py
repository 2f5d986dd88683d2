"""A new language is one new file and one line. This adds one to a copy of the package, and runs that copy."""

import html
import json
import re
import shutil

import pytest
from babel.messages.catalog import Catalog

from scripts.messages import SOURCE, updated, written
from tests.support.clients import HTTP, refusal
from tests.support.dev_process import DevProcess


def toy(text):
    return f"‹{text}›"


def add_esperanto(package):
    catalog = updated(Catalog(locale="eo"))
    for message in catalog:
        if message.id:
            message.string = tuple(map(toy, message.id)) if message.pluralizable else toy(message.id)
    (package / "messages/eo.po").write_text(written(catalog), "utf-8")

    module = package / "messages/__init__.py"
    module.write_text(
        module.read_text("utf-8").replace("Language = Literal[", 'Language = Literal["eo", '), "utf-8"
    )


@pytest.mark.slow
def test_a_new_language_is_one_file_and_one_line(tmp_path):
    add_esperanto(shutil.copytree(SOURCE, tmp_path / "source/countersign"))
    with DevProcess(tmp_path / "data", PYTHONPATH=str(tmp_path / "source")) as dev:
        admin = dev.person("admin")
        assert admin.send("PATCH", "/workspace", json={"language": "eo"})["language"] == "eo"
        assert admin.put("/members/admin", language="eo")["language"] == admin.get("/me")["language"] == "eo"

        refused = refusal(admin.get, "/deployments/nobody")
        assert refused.message == toy(refused.details["english"])

        [write] = admin.chat("add a Budget field to Deals")["confirmation"]["writes"]
        assert write["label"] == toy("Add the field Budget to Deals")

        admin.post("/kill-switch", scope_type="agent_identity", scope_ref="units", directive="kill")
        by_the_database = refusal(admin.chat, "how many deals")
        assert (by_the_database.code, by_the_database.message[0]) == ("agent_stopped", "‹")

        page = html.unescape(HTTP.get(f"{admin.http_url}/").text)
        assert '"code": "eo"' in page
        console = json.loads(re.search('id="data-messages-eo">(.+?)</script>', page)[1])
        assert console["messages"]["Cancel"] == toy("Cancel")
