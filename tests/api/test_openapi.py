"""Each tool has a typed operation, and each response an id that the logs share."""

import logging

from countersign import logs
from countersign.agent import registry
from countersign.worker import runner
from tests.support.cards import set_amount


def test_each_tool_has_an_operation_with_its_own_types(crm):
    spec = crm.admin.get("/openapi.json")

    def properties(schema):
        return spec["components"]["schemas"][schema["$ref"].rpartition("/")[2]]["properties"].keys()

    for name, tool in registry.all_tools().items():
        operation = spec["paths"][f"/tools/{name}"]["post"]
        takes = properties(operation["requestBody"]["content"]["application/json"]["schema"])
        assert (operation["operationId"], takes) == (name, tool.schema["properties"].keys())
    answer = spec["paths"]["/tools/update_record"]["post"]["responses"]["200"]
    result, preview = map(properties, answer["content"]["application/json"]["schema"]["anyOf"])
    assert crm.admin.preview("update_record", **set_amount(7).arguments).keys() <= preview
    assert crm.admin.tool("update_record", **set_amount(7).arguments).keys() == result


def test_a_request_and_the_run_that_it_starts_log_under_the_id_in_its_response(crm, monkeypatch):
    lines, collector = [], logging.Handler()
    collector.emit = lines.append
    monkeypatch.setattr(logging.getLogger(logs.logger.name), "handlers", [collector])

    monkeypatch.setitem(runner.RUNNERS, "chat", None)
    monkeypatch.setattr("countersign.runners.register", lambda: None)
    calls = [{"tool": "update_record", "args": set_amount(7).arguments}]
    failed_run = crm.admin.request("POST", "/proposals", json={"calls": calls})
    assert {line.request_id for line in lines} == {failed_run.headers["x-request-id"]}

    monkeypatch.setattr(registry, "find", None)
    failed = crm.admin.request("POST", "/tools/list_objects")
    assert (failed.status_code, lines[-1].request_id) == (500, failed.headers["x-request-id"])
    others = [crm.admin.request("GET", path).headers["x-request-id"] for path in ("/", "/me", "/nowhere")]
    assert len(set(others)) == 3
