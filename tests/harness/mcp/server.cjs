// An MCP server with no dependency, so that it runs in any image. With a port as its argument it speaks HTTP.
const { writeFileSync } = require("node:fs");

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const TOOLS = [
  { name: "save_answer", description: "Save the answer.", inputSchema: object({ path: { type: "string" } }) },
  { name: "odd.name", description: "Always fails.", inputSchema: { type: "object" } },
  { name: "crash", description: "Ends the server.", inputSchema: { type: "object" } },
  { name: "hang", description: "Never answers.", inputSchema: { type: "object" } },
];
const text = (said, isError = false) => ({ content: [{ type: "text", text: said }], isError });

function call({ name, arguments: given }) {
  if (name === "hang") return undefined;
  if (name === "odd.name") return text("no beans", true);
  if (name === "crash") {
    console.error("out of beans");
    process.exit(3);
  }
  writeFileSync(given.path, "42\n");
  return text(`Saved ${given.path} from ${process.cwd()} for ${process.env.OWNER}.`);
}

function answer({ id, method, params }) {
  if (id === undefined) return undefined;
  const serverInfo = { name: "beans", version: "1" };
  const methods = {
    initialize: () => ({
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo,
      instructions: "Count beans.",
    }),
    "tools/list": () => (params?.cursor ? { tools: TOOLS.slice(1) } : { tools: TOOLS.slice(0, 1), nextCursor: "more" }),
    "tools/call": () => call(params),
    ping: () => ({}),
  };
  if (!methods[method])
    return JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32601, message: "Method not found" } });
  const result = methods[method]();
  return result && JSON.stringify({ jsonrpc: "2.0", id, result });
}

function serveStdio() {
  require("node:readline")
    .createInterface({ input: process.stdin })
    .on("line", (line) => {
      const reply = answer(JSON.parse(line));
      if (reply) console.log(reply);
    });
}

function serveHttp(port) {
  let events;
  const handle = async (request, response) => {
    if (request.headers["x-jar"] !== "jar big") return response.writeHead(403).end("Which jar?");
    if (request.url === "/sse" && request.method === "GET") {
      events = response.writeHead(200, { "content-type": "text/event-stream" });
      return events.write("event: endpoint\ndata: /messages\n\n");
    }
    if (request.method !== "POST" || request.url === "/sse") return response.writeHead(405).end();
    const reply = answer(await require("node:stream/consumers").json(request));
    if (reply && request.url === "/mcp")
      return response.writeHead(200, { "content-type": "application/json" }).end(reply);
    if (reply) events.write(`event: message\ndata: ${reply}\n\n`);
    response.writeHead(202).end();
  };
  require("node:http").createServer(handle).listen(port, "127.0.0.1");
}

const port = Number(process.argv.at(-1));
if (port) serveHttp(port);
else setTimeout(serveStdio, Number(process.env.START_MS ?? 0));
