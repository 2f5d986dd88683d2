// The same as client.py, with the official TypeScript client: version 2, or version 1, which has only 2025's revisions.
import assert from "node:assert";

const plan = JSON.parse(process.argv[1]);
const say = (what) => console.log(JSON.stringify(what));

async function load() {
  if (plan.sdk === 2) return { ...(await import("@modelcontextprotocol/client")), elicit: "elicitation/create" };
  return {
    ...(await import("@modelcontextprotocol/sdk/client/index.js")),
    ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
    elicit: (await import("@modelcontextprotocol/sdk/types.js")).ElicitRequestSchema,
  };
}

const { Client, StreamableHTTPClientTransport, elicit } = await load();
const client = new Client(
  { name: "test", version: "1" },
  {
    capabilities: plan.elicits ? { elicitation: { url: {} } } : {},
    versionNegotiation: { mode: plan.revision === "2026-07-28" ? "auto" : "legacy" },
  },
);
if (plan.elicits) {
  client.setRequestHandler(elicit, (request) => {
    say({ url: request.params.url });
    return { action: "accept" };
  });
}
const transport = new StreamableHTTPClientTransport(new URL(plan.url), {
  requestInit: { headers: { Authorization: `Bearer ${plan.key}` } },
});
await client.connect(transport);

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  assert(!result.isError, JSON.stringify(result));
  return result.structuredContent;
}

const tools = (await client.listTools()).tools.map((tool) => tool.name);
const reads = {};
for (const [name, args] of Object.entries(plan.reads)) reads[name] = await call(name, args);
const refused = (await client.callTool({ name: "query_data", arguments: { object: "Nothing" } })).isError;
const report = await call("update_record", plan.write);
if (!plan.elicits) say({ url: report.url });
const outcome = await call("get_proposal", { task_id: report.task_id, wait_seconds: 20 });
say({ revision: transport.protocolVersion, tools, reads, refused, outcome });
await client.close();
