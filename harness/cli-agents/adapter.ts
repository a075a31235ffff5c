import type { McpEndpoints } from "../mcp/endpoints.js";
import type { McpTransport } from "../mcp/server-config.js";
import type { ProtocolName } from "../models/protocols/registry.js";

export type Architecture = "x64" | "arm64";

/** What an adapter is told about one trial. */
export interface Launch {
  /** The gateway's origin, with no path. */
  url: string;
  token: string;
  model: string;
  /** The protocol to speak, for a CLI that has several. */
  protocol: ProtocolName;
  /** Whether the task may use the network. If not, the provider must not search the web for it either. */
  network: boolean;
  contextWindow: number | null;
  /** The profile's cap on a reply. */
  maxOutputTokens: number | null;
  /** The instruction files at the top of the work directory. */
  instructions: readonly string[];
  mcp: McpEndpoints;
}

/** Where a CLI comes from. `entry` is a path in the package, or for PyPI the module to run. */
export type Origin =
  | { registry: "npm"; spec: string; folder: string; entry: string; runtime: "native" | "node" }
  | { registry: "pypi"; spec: string; entry: string; pythons: readonly string[] };

/** How to run a CLI with nobody at the keyboard. */
export interface Invocation {
  /** Bash. "$CLI" is the program, "$@" the harness's flags, and $PROMPT_FILE holds the task's instruction. */
  command(launch: Launch): string;
  env(launch: Launch): Record<string, string>;
  /** The contents of the CLI's config files, by path relative to HOME. */
  config?(launch: Launch): Record<string, string>;
  instructionFile: string;
  /** Further names under which it finds instructions by itself. */
  alsoReads?: readonly string[];
  /** It reads the files that an instruction file names as `@path`. */
  followsImports?: boolean;
  /** Folders in which it finds skills. A harness's skills go into the first. */
  skillsFolders: readonly string[];
  /** Empty if it has no MCP client. */
  mcpTransports: readonly McpTransport[];
  turnCapFlag?: string;
  /** It shows the model values that differ in every trial, so siblings would part whether or not the change acted. */
  variesByTrial?: boolean;
}

export interface Adapter extends Invocation {
  /** The CLI version that the adapter was tested with. */
  version: string;
  /** The protocols that the CLI supports. The first is the fallback when it does not support the profile's. */
  protocols: readonly [ProtocolName, ...ProtocolName[]];
  origin(version: string, architecture: Architecture): Origin;
}
