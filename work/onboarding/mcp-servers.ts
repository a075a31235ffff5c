// Reads a repository's MCP settings. Their variables, headers, addresses and arguments can hold secrets, so only a
// server's name and the name of its npm package leave this file.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { readText } from "../../lib/input/input-files.js";
import { isObject } from "../../lib/is-object.js";

export interface FoundServer {
  name: string;
  file: string;
  /** Set only if `npx PACKAGE` is all that it takes to start the server. */
  npmPackage: string | null;
}

/** Each file, and the key that holds its servers. */
const SETTINGS_FILES = {
  ".mcp.json": "mcpServers",
  ".cursor/mcp.json": "mcpServers",
  ".gemini/settings.json": "mcpServers",
  ".vscode/mcp.json": "servers",
  ".codex/config.toml": "mcp_servers",
  "opencode.json": "mcp",
  "opencode.jsonc": "mcp",
};

const NPM_PACKAGE = /^(@[a-z\d][\w.-]*\/)?[a-z\d][\w.-]*(@[\w.^~-]+)?$/;
const JSON_STRING = /"(?:[^"\\]|\\.)*"/.source;
const COMMENT = new RegExp(String.raw`(${JSON_STRING})|//.*|/\*[^]*?\*/`, "g");
const TRAILING_COMMA = new RegExp(String.raw`(${JSON_STRING})|,(?=\s*[\]}])`, "g");

function parseSettings(path: string): unknown {
  const text = readText(path);
  return path.endsWith(".toml")
    ? parseToml(text)
    : JSON.parse(text.replace(COMMENT, "$1").replace(TRAILING_COMMA, "$1"));
}

function npmPackageOf({ command, args, env, environment, env_vars, envFile }: Record<string, unknown>): string | null {
  if ([env, environment, env_vars, envFile].some((setting) => Object.keys(setting ?? {}).length > 0)) return null;
  // OpenCode keeps the arguments in `command`.
  const [program, name, ...rest] = [command, args ?? []].flat().filter((word) => word !== "-y" && word !== "--yes");
  return program === "npx" && rest.length === 0 && typeof name === "string" && NPM_PACKAGE.test(name) ? name : null;
}

/** The servers that are turned on. Of several with one name, the first counts. */
export function findMcpServers(top: string, warn: (message: string) => void): FoundServer[] {
  const servers = new Map<string, FoundServer>();
  for (const [file, key] of Object.entries(SETTINGS_FILES)) {
    if (!existsSync(join(top, file))) continue;
    let settings: unknown;
    try {
      settings = parseSettings(join(top, file));
    } catch {
      // A parser's message quotes the text.
      warn(`${file} is not valid ${file.endsWith(".toml") ? "TOML" : "JSON"}, so its MCP servers are left out.`);
    }
    const table = isObject(settings) ? settings[key] : null;
    for (const [name, server] of Object.entries(isObject(table) ? table : {})) {
      if (!isObject(server) || server.enabled === false || server.disabled === true || servers.has(name)) continue;
      servers.set(name, { name, file, npmPackage: npmPackageOf(server) });
    }
  }
  return [...servers.values()];
}
