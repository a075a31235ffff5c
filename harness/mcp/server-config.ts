import { z } from "zod";
import { type Program, programKeys } from "../programs/program.js";
import type { DeclaredProgram } from "../programs/read-program.js";

/** A server that speaks over stdin and stdout. */
export interface StdioServer {
  /** Run by bash in the work directory, with `args` after it. */
  command: string;
  args: string[];
  env?: Record<string, string>;
  /** For the start, and for each call. */
  timeoutSeconds: number;
  program?: Program;
}

/** A harness's server while layers are merged, before its files are read. */
export type DeclaredServer = StdioServer & DeclaredProgram;

/** A server that a task runs itself, such as a Compose service. The URL is opened from inside the sandbox. */
export interface HttpServer {
  transport: "streamable-http" | "sse";
  url: string;
  headers: Record<string, string>;
}

export type McpServer = StdioServer | HttpServer;
export type McpServers = Record<string, McpServer>;

export const MCP_TRANSPORTS = ["stdio", "streamable-http", "sse"] as const;
export type McpTransport = (typeof MCP_TRANSPORTS)[number];

export const DEFAULT_TIMEOUT_SECONDS = 60;

export const mcpServerSchema = z.strictObject({
  command: z
    .string()
    .min(1)
    .describe("Starts a stdio server. Bash runs it inside the trial's sandbox, in the work directory"),
  args: z
    .array(z.string())
    .default([])
    .describe(
      "The command's arguments. One may hold $AGENT_DIR, which is the server's own folder, or be the path of one of `files`",
    ),
  ...programKeys,
  env: z
    .record(z.string().regex(/^[A-Za-z_]\w*$/, "not a variable name"), z.string())
    .optional()
    .describe("Variables beside the task's. They are stored with the run, so put no key here"),
  timeoutSeconds: z.number().positive().default(DEFAULT_TIMEOUT_SECONDS).describe("For the start, and for each call"),
});

export function transportOf(server: McpServer): McpTransport {
  return "url" in server ? server.transport : "stdio";
}

export function timeoutMsOf(server: McpServer): number {
  return ("url" in server ? DEFAULT_TIMEOUT_SECONDS : server.timeoutSeconds) * 1000;
}
