// usage: node driver.js v1|v2-legacy|v2-modern REA
//
// Connects an official MCP client to `REA mcp`, which inherits this environment. Each line of input,
// {method, params}, calls that method of the client. Each line of output is {result} or {thrown}, with
// the notifications, progress updates and protocol errors that came since the line before.
import process from "node:process";
import { createInterface } from "node:readline";

const [flavour, command] = process.argv.slice(2);
const isV1 = flavour === "v1";
const { Client } = await import(isV1 ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StdioClientTransport } = await import(
  isV1 ? "@modelcontextprotocol/sdk/client/stdio.js" : "@modelcontextprotocol/client/stdio"
);

const era = flavour === "v2-modern" ? { versionNegotiation: { mode: "auto" } } : {};
const client = new Client({ name: `official-${flavour}`, version: "1" }, era);
const heard = { notifications: [], progress: [], errors: [] };
client.fallbackNotificationHandler = async (notification) => void heard.notifications.push(notification);
client.onerror = (error) => heard.errors.push(error.message);

const patience = { timeout: 120_000 };
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }), patience);
// A client checks results only against the output schemas that it has listed.
await client.listTools();

async function perform({ method, params }) {
  if (method === "listen") return (await client.listen(params)).honoredFilter;
  if (method !== "callTool") return client[method](params ?? undefined);
  const options = { ...patience, onprogress: (update) => heard.progress.push(update) };
  return isV1 ? client.callTool(params, undefined, options) : client.callTool(params, options);
}

for await (const line of createInterface({ input: process.stdin })) {
  const outcome = await perform(JSON.parse(line)).then(
    (result) => ({ result: result ?? null }),
    (error) => ({ thrown: { code: error.code, message: error.message } }),
  );
  for (const [kind, items] of Object.entries(heard)) outcome[kind] = items.splice(0);
  process.stdout.write(`${JSON.stringify(outcome)}\n`);
}
await client.close();
