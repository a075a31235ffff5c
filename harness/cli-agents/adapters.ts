import { quote } from "../../lib/text/shell-quote.js";
import { MCP_TRANSPORTS } from "../mcp/server-config.js";
import type { ProtocolName } from "../models/protocols/registry.js";
import type { Adapter, Launch, Origin } from "./adapter.js";
import { mcpFile, mcpTable, mcpToml, mcpWaits } from "./mcp-settings.js";
import { CUSTOM_PROVIDER, providerOf, versionedUrl } from "./providers.js";

const DEFAULT_WINDOW = 128_000;
const json = JSON.stringify;

function npm(name: string, version: string, entry: string, runtime: "native" | "node"): Origin {
  return { registry: "npm", spec: `${name}@${version}`, folder: name, entry, runtime };
}

const claudeCode: Adapter = {
  version: "2.1.358",
  protocols: ["messages"],
  origin: (version, arch) => npm(`@anthropic-ai/claude-code-linux-${arch}`, version, "claude", "native"),
  command: () => `"$CLI" --print --dangerously-skip-permissions --no-session-persistence "$@" <"$PROMPT_FILE"`,
  env: ({ url, token, model, mcp }) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: token,
    ANTHROPIC_MODEL: model,
    ...Object.fromEntries(["HAIKU", "SONNET", "OPUS"].map((size) => [`ANTHROPIC_DEFAULT_${size}_MODEL`, model])),
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    // Without it, root may not skip the permission prompts.
    IS_SANDBOX: "1",
    ...mcpWaits("claude-code", mcp),
  }),
  config: ({ network, mcp }) => ({
    ...(!network && { ".claude/settings.json": json({ permissions: { deny: ["WebSearch", "WebFetch"] } }) }),
    ...mcpFile(".claude.json", "claude-code", mcp),
  }),
  instructionFile: "CLAUDE.md",
  alsoReads: ["CLAUDE.local.md"],
  followsImports: true,
  skillsFolders: [".claude/skills"],
  mcpTransports: MCP_TRANSPORTS,
  turnCapFlag: "--max-turns",
};

const codex: Adapter = {
  version: "0.177.3",
  protocols: ["responses"],
  origin(version, arch) {
    const target = `${arch === "x64" ? "x86_64" : "aarch64"}-unknown-linux-musl`;
    return npm("@openai/codex", `${version}-linux-${arch}`, `vendor/${target}/bin/codex`, "native");
  },
  command: () => `"$CLI" exec --skip-git-repo-check --ephemeral -s danger-full-access "$@" - <"$PROMPT_FILE"`,
  env: ({ token }) => ({ GATEWAY_TOKEN: token }),
  config: ({ url, model, contextWindow, mcp }) => ({
    ".codex/config.toml": `model = ${json(model)}
model_provider = "gateway"
${contextWindow ? `model_context_window = ${contextWindow}` : ""}
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features.plugins = false
model_providers.gateway = { name = "gateway", base_url = "${url}/v1", env_key = "GATEWAY_TOKEN", wire_api = "responses" }${mcpToml("codex", mcp)}`,
  }),
  instructionFile: "AGENTS.md",
  alsoReads: ["AGENTS.override.md"],
  skillsFolders: [".agents/skills", ".codex/skills"],
  // Each command's result has a random chunk id and its wall time.
  variesByTrial: true,
  mcpTransports: ["stdio", "streamable-http"],
};

const geminiCli: Adapter = {
  version: "0.72.0",
  protocols: ["gemini"],
  origin: (version) => npm("@google/gemini-cli", version, "bundle/gemini.js", "node"),
  command: ({ model }) => `"$CLI" --yolo --model ${quote(model)} "$@" <"$PROMPT_FILE"`,
  env: ({ url, token }) => ({
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: token,
    GEMINI_CLI_TRUST_WORKSPACE: "true",
    GEMINI_CLI_NO_RELAUNCH: "true",
  }),
  config: ({ network, mcp }) => ({
    ".gemini/settings.json": json({
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" } },
      tools: network ? undefined : { exclude: ["google_web_search", "web_fetch"] },
      mcpServers: mcpTable("gemini-cli", mcp),
    }),
  }),
  instructionFile: "GEMINI.md",
  followsImports: true,
  skillsFolders: [".gemini/skills", ".agents/skills"],
  // Each command's result has its process group's id.
  variesByTrial: true,
  mcpTransports: MCP_TRANSPORTS,
};

/** OpenCode's binary holds all of these, so it downloads none. */
const OPENCODE_PACKAGES: Record<ProtocolName, string> = {
  chat: "@ai-sdk/openai-compatible",
  responses: "@ai-sdk/openai",
  messages: "@ai-sdk/anthropic",
  gemini: "@ai-sdk/google",
};

function opencodeSettings(launch: Launch): object {
  const { token, model, protocol, network, contextWindow } = launch;
  const provider = providerOf(launch);
  // A known model's own input limit would outrank the window, so it is replaced too.
  const input = provider === CUSTOM_PROVIDER ? undefined : contextWindow;
  // OpenCode requires an output limit beside the window, and 0 leaves its default.
  const limit = { context: contextWindow, input, output: 0 };
  return {
    model: `${provider}/${model}`,
    autoupdate: false,
    share: "disabled",
    snapshot: false,
    mcp: mcpTable("opencode", launch.mcp),
    permission: network ? "allow" : { "*": "allow", webfetch: "deny", websearch: "deny" },
    provider: {
      [provider]: {
        npm: OPENCODE_PACKAGES[protocol],
        options: { baseURL: versionedUrl(launch), apiKey: token },
        models: { [model]: contextWindow ? { limit } : {} },
      },
    },
  };
}

const opencode: Adapter = {
  version: "1.19.5",
  protocols: ["chat", "responses", "messages", "gemini"],
  // The plain x64 build needs AVX2, which an emulated engine lacks.
  origin: (version, arch) =>
    npm(`opencode-linux-${arch === "x64" ? "x64-baseline" : arch}`, version, "bin/opencode", "native"),
  // Without --title, OpenCode spends a model call on writing one.
  command: () => `"$CLI" run --title trial "$@" <"$PROMPT_FILE"`,
  env: ({ maxOutputTokens }) => ({
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    ...(maxOutputTokens !== null && { OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX: String(maxOutputTokens) }),
  }),
  config: (launch) => ({ ".config/opencode/opencode.json": json(opencodeSettings(launch)) }),
  instructionFile: "AGENTS.md",
  alsoReads: ["CLAUDE.md"],
  skillsFolders: [".opencode/skills", ".agents/skills", ".claude/skills"],
  mcpTransports: MCP_TRANSPORTS,
};

/**
 * Aider has no tools to explore files. In a git repository it uses its repo map. Elsewhere we pass it the first small
 * text files.
 */
const AIDER_FILES = `git rev-parse HEAD &>/dev/null || { set -- --no-git "$@"
while IFS= read -r file; do set -- "$@" --file "$file"; done < <(find . -name '.?*' -prune -o -name node_modules -prune \\
  -o -type f -size -64k ! -name CONVENTIONS.md -exec grep -Il . {} + | sort | head -n 40); }`;

/** Aider asks for a temperature of 0 from any model that it does not know, and these take none. */
const FIXED_TEMPERATURE = /(^|\/)(gpt-[5-9]|claude-[a-z]+-([5-9]|4-[7-9]))/;
const AIDER_NO_TEMPERATURE = json([{ name: "aider/extra_params", extra_params: { temperature: null } }]);

const aider: Adapter = {
  version: "0.86.2",
  protocols: ["chat"],
  origin: (version) => ({
    registry: "pypi",
    spec: `aider-chat==${version}`,
    entry: "aider",
    pythons: ["3.10", "3.11", "3.12"],
  }),
  command: ({ model, instructions }) => `${AIDER_FILES}
"$CLI" --model ${quote(`openai/${model}`)} ${instructions.map((file) => `--read ${quote(file)}`).join(" ")} \\
  --yes-always --no-pretty --no-fancy-input --no-check-update --no-show-release-notes --no-analytics \\
  --no-show-model-warnings --no-detect-urls --no-gitignore --no-auto-commits --no-dirty-commits \\
  --chat-history-file ~/chat.md --input-history-file ~/input "$@" --message-file "$PROMPT_FILE"`,
  env: ({ url, token }) => ({
    AIDER_OPENAI_API_BASE: `${url}/v1`,
    AIDER_OPENAI_API_KEY: token,
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
  }),
  config: ({ model }): Record<string, string> =>
    FIXED_TEMPERATURE.test(model) ? { ".aider.model.settings.yml": AIDER_NO_TEMPERATURE } : {},
  instructionFile: "CONVENTIONS.md",
  skillsFolders: [],
  // It shows files in a random order.
  variesByTrial: true,
  mcpTransports: [],
};

const grok: Adapter = {
  version: "1.0.41",
  protocols: ["chat", "responses", "messages"],
  origin: (version, arch) => npm(`@xai-official/grok-linux-${arch}`, version, "bin/grok.br", "native"),
  command: () => `"$CLI" --yolo --trust --model gateway "$@" --prompt-file "$PROMPT_FILE"`,
  env: ({ token, mcp }) => ({
    XAI_API_KEY: token,
    GROK_DISABLE_AUTOUPDATER: "1",
    GROK_TELEMETRY_ENABLED: "0",
    // Otherwise Grok makes one more model call for a dashboard summary, and we would take that reply for its answer.
    GROK_TURN_SUMMARY: "0",
    ...mcpWaits("grok", mcp),
  }),
  config: ({ url, model, protocol, network, contextWindow, maxOutputTokens, mcp }) => ({
    ".grok/config.toml": `models.default = "gateway"
${network ? "" : "disable_web_search = true"}
[model.gateway]
model = ${json(model)}
base_url = "${url}/v1"
api_backend = "${protocol === "chat" ? "chat_completions" : protocol}"
env_key = "XAI_API_KEY"
${maxOutputTokens ? `max_completion_tokens = ${maxOutputTokens}` : ""}
context_window = ${contextWindow ?? DEFAULT_WINDOW}${mcpToml("grok", mcp)}`,
  }),
  instructionFile: "AGENTS.md",
  alsoReads: ["Agents.md", "AGENT.md", "CLAUDE.md", "Claude.md", "CLAUDE.local.md"],
  skillsFolders: [".grok/skills", ".agents/skills", ".claude/skills"],
  // A tool's description has the session's id.
  variesByTrial: true,
  mcpTransports: MCP_TRANSPORTS,
  turnCapFlag: "--max-turns",
};

const PI_APIS: Record<ProtocolName, string> = {
  chat: "openai-completions",
  responses: "openai-responses",
  messages: "anthropic-messages",
  gemini: "google-generative-ai",
};

function piProvider(launch: Launch): object {
  const { url, token: apiKey, model, protocol, contextWindow, maxOutputTokens } = launch;
  // Anthropic's SDK adds the version itself.
  const baseUrl = protocol === "messages" ? url : versionedUrl(launch);
  const maxTokens = maxOutputTokens ?? undefined;
  if (providerOf(launch) !== CUSTOM_PROVIDER) {
    return { baseUrl, apiKey, modelOverrides: { [model]: { contextWindow: contextWindow ?? undefined, maxTokens } } };
  }
  const models = [{ id: model, contextWindow: contextWindow ?? DEFAULT_WINDOW, maxTokens }];
  return { baseUrl, apiKey, api: PI_APIS[protocol], models };
}

const pi: Adapter = {
  version: "1.10.0",
  protocols: ["chat", "responses", "messages", "gemini"],
  origin: (version) => npm("@earendil-works/pi-coding-agent", version, "dist/bundle/cli.js", "node"),
  command: (launch) =>
    `"$CLI" --provider ${providerOf(launch)} --model ${quote(launch.model)} --no-session --approve "$@" --print <"$PROMPT_FILE"`,
  env: () => ({ PI_OFFLINE: "1", PI_TELEMETRY: "0" }),
  config: (launch) => ({
    ".pi/agent/models.json": json({ providers: { [providerOf(launch)]: piProvider(launch) } }),
    ...mcpFile(".pi/agent/mcp.json", "pi", launch.mcp),
  }),
  instructionFile: "AGENTS.md",
  alsoReads: ["CLAUDE.md"],
  skillsFolders: [".pi/skills", ".agents/skills"],
  mcpTransports: ["stdio", "streamable-http"],
};

export const ADAPTERS = { "claude-code": claudeCode, codex, "gemini-cli": geminiCli, opencode, aider, grok, pi };
export type AgentName = keyof typeof ADAPTERS;
export const AGENT_NAMES = Object.keys(ADAPTERS) as AgentName[];
