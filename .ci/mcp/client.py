"""The official Python client lists, reads, proposes and waits. It prints the card's link, then all that it saw."""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import BearerAuth, BrowserAuth, RegisteredClient, ServerSettings
from mcp_types import ElicitResult

PLAN = json.loads(sys.argv[1])


def say(**what):
    print(json.dumps(what), flush=True)


async def open_link(context, params):
    say(url=params.url)
    return ElicitResult(action="accept")


async def visit(url):
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        (await browser.get(url)).raise_for_status()


def sign_in():
    if "key" in PLAN:
        return BearerAuth(PLAN["key"])
    settings = ServerSettings(client=RegisteredClient(**PLAN["oauth"]))
    return BrowserAuth("Test", server_settings={PLAN["url"]: settings}, open_url=visit)


async def main():
    async with Client(
        PLAN["url"],
        auth=sign_in(),
        mode="auto" if PLAN["revision"] == "2026-07-28" else "legacy",
        elicitation_callback=open_link if PLAN["elicits"] else None,
    ) as client:

        async def call(name, arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result
            return result.structured_content

        tools = [tool.name for tool in (await client.list_tools()).tools]
        reads = {name: await call(name, arguments) for name, arguments in PLAN["reads"].items()}
        refused = (await client.call_tool("query_data", {"object": "Nothing"})).is_error
        report = await call("update_record", PLAN["write"])
        if not PLAN["elicits"]:
            say(url=report["url"])
        outcome = await call("get_proposal", {"task_id": report["task_id"], "wait_seconds": 20})
        say(revision=client.protocol_version, tools=tools, reads=reads, refused=refused, outcome=outcome)


asyncio.run(main())
