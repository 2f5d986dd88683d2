"""Work on 1,000 records that each hold two full long texts, in processes that may not have more than 512 MB."""

import multiprocessing
import os
import resource
from concurrent.futures import ProcessPoolExecutor

from benchmarks import accounts
from benchmarks.figures import Figure, peak_megabytes
from countersign.db import as_json
from countersign.workspace.limits import MAX_BULK_RECORDS, MAX_LONG_TEXT, MAX_PAGE
from tests.support.workspaces import Team

CAP_MEGABYTES = 512


def measure(stack, scale):
    team, count = Team(stack), round(MAX_BULK_RECORDS * scale)
    types = {"Name": "text", "Rank": "text", "Brief": "long_text", "Minutes": "long_text"}
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    team.admin.tool("create_object", name="Notes", fields=fields)
    rows = "\n".join(["Name,Rank", *(f"Note {number},{number}" for number in range(count))])
    team.admin.tool("import_records", object="Notes", text=rows)
    text = "word " * (MAX_LONG_TEXT // 5)
    notes, every = {"object": "Notes"}, [{"field": "Name", "op": "not_empty"}]

    def run(tool, **args):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(_capped, team.id, tool, args).result()

    def memory(work, megabytes):
        return Figure(work, megabytes, "MB", at_most=CAP_MEGABYTES)

    filled, peak = run("bulk_update_records", **notes, filters=every, values={"Brief": text, "Minutes": text})
    yield memory(f"Bulk update of {count:,} records with 200 KB each", peak)
    page, peak = run("query_data", **notes, limit=MAX_PAGE)
    yield memory("A page of them", peak)
    yield Figure("Its reply", len(as_json(page).encode()) / 1e6, "MB", at_most=6)
    yield memory("A search that finds them all", run("search_records", query="word", limit=100)[1])
    yield memory(
        "A type conversion beside them", run("change_field_type", **notes, field="Rank", type="number")[1]
    )
    yield memory("Undoing the bulk update", run("undo_change", change=filled["change"])[1])


def _capped(tenant_id, tool, args):
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MEGABYTES << 20,) * 2)
    return accounts.call(tenant_id, tool, **args), peak_megabytes(os.getpid())
