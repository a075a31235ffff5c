import { quote } from "../shell-quote.js";
import type { Adapter, Origin } from "./adapter.js";

const DEFAULT_WINDOW = 128_000;
const json = JSON.stringify;

function npm(name: string, version: string, entry: string, runtime: "native" | "node"): Origin {
  return { registry: "npm", spec: `${name}@${version}`, folder: name, entry, runtime };
}

const claudeCode: Adapter = {
  version: "2.1.358",
  protocol: "messages",
  origin: (version, arch) => npm(`@anthropic-ai/claude-code-linux-${arch}`, version, "claude", "native"),
  command: () => `"$CLI" --print --dangerously-skip-permissions --no-session-persistence "$@" <"$PROMPT_FILE"`,
  env: ({ url, token, model }) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: token,
    ANTHROPIC_MODEL: model,
    ...Object.fromEntries(["HAIKU", "SONNET", "OPUS"].map((size) => [`ANTHROPIC_DEFAULT_${size}_MODEL`, model])),
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    // Without it, root may not skip the permission prompts.
    IS_SANDBOX: "1",
  }),
  instructionFile: "CLAUDE.md",
  alsoReads: ["CLAUDE.local.md"],
  followsImports: true,
  skillsFolders: [".claude/skills"],
  turnCapFlag: "--max-turns",
};

const codex: Adapter = {
  version: "0.177.3",
  protocol: "responses",
  origin(version, arch) {
    const target = `${arch === "x64" ? "x86_64" : "aarch64"}-unknown-linux-musl`;
    return npm("@openai/codex", `${version}-linux-${arch}`, `vendor/${target}/bin/codex`, "native");
  },
  command: () => `"$CLI" exec --skip-git-repo-check --ephemeral -s danger-full-access "$@" - <"$PROMPT_FILE"`,
  env: ({ token }) => ({ GATEWAY_TOKEN: token }),
  config: ({ url, model, contextWindow }) => ({
    ".codex/config.toml": `model = ${json(model)}
model_provider = "gateway"
${contextWindow ? `model_context_window = ${contextWindow}` : ""}
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features.plugins = false
model_providers.gateway = { name = "gateway", base_url = "${url}/v1", env_key = "GATEWAY_TOKEN", wire_api = "responses" }`,
  }),
  instructionFile: "AGENTS.md",
  alsoReads: ["AGENTS.override.md"],
  skillsFolders: [".agents/skills", ".codex/skills"],
};

const geminiCli: Adapter = {
  version: "0.72.0",
  protocol: "gemini",
  origin: (version) => npm("@google/gemini-cli", version, "bundle/gemini.js", "node"),
  command: ({ model }) => `"$CLI" --yolo --model ${quote(model)} "$@" <"$PROMPT_FILE"`,
  env: ({ url, token }) => ({
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: token,
    GEMINI_CLI_TRUST_WORKSPACE: "true",
    GEMINI_CLI_NO_RELAUNCH: "true",
  }),
  config: () => ({
    ".gemini/settings.json": json({
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" } },
    }),
  }),
  instructionFile: "GEMINI.md",
  followsImports: true,
  skillsFolders: [".gemini/skills", ".agents/skills"],
};

const opencode: Adapter = {
  version: "1.19.5",
  protocol: "chat",
  // The plain x64 build needs AVX2, which an emulated engine lacks.
  origin: (version, arch) =>
    npm(`opencode-linux-${arch === "x64" ? "x64-baseline" : arch}`, version, "bin/opencode", "native"),
  // With no title, it would buy one from the model.
  command: () => `"$CLI" run --title trial "$@" <"$PROMPT_FILE"`,
  env: () => ({ OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_LSP_DOWNLOAD: "1" }),
  config: ({ url, token, model, contextWindow }) => ({
    ".config/opencode/opencode.json": json({
      ...{ model: `gateway/${model}`, autoupdate: false, share: "disabled", snapshot: false, permission: "allow" },
      provider: {
        gateway: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${url}/v1`, apiKey: token },
          models: { [model]: contextWindow ? { limit: { context: contextWindow, output: 0 } } : {} },
        },
      },
    }),
  }),
  instructionFile: "AGENTS.md",
  alsoReads: ["CLAUDE.md"],
  skillsFolders: [".opencode/skills", ".agents/skills", ".claude/skills"],
};

/** Aider cannot look around. In a repository it has its map; elsewhere it is handed the first small text files. */
const AIDER_FILES = `git rev-parse HEAD &>/dev/null || { set -- --no-git "$@"
while IFS= read -r file; do set -- "$@" --file "$file"; done < <(find . -name '.?*' -prune -o -name node_modules -prune \\
  -o -type f -size -64k ! -name CONVENTIONS.md -exec grep -Il . {} + | sort | head -n 40); }`;

const aider: Adapter = {
  version: "0.86.2",
  protocol: "chat",
  origin: (version) => ({
    ...{ registry: "pypi", spec: `aider-chat==${version}`, entry: "aider" },
    pythons: ["3.10", "3.11", "3.12"],
  }),
  command: ({ model, instructions }) => `${AIDER_FILES}
"$CLI" --model ${quote(`openai/${model}`)} ${instructions.map((file) => `--read ${quote(file)}`).join(" ")} \\
  --yes-always --no-pretty --no-fancy-input --no-check-update --no-show-release-notes --no-analytics \\
  --no-show-model-warnings --no-detect-urls --no-gitignore --no-auto-commits --no-dirty-commits \\
  --chat-history-file ~/chat.md --input-history-file ~/input "$@" --message-file "$PROMPT_FILE"`,
  env: ({ url, token }) => ({
    ...{ AIDER_OPENAI_API_BASE: `${url}/v1`, AIDER_OPENAI_API_KEY: token },
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
  }),
  instructionFile: "CONVENTIONS.md",
  skillsFolders: [],
};

const grok: Adapter = {
  version: "1.0.41",
  protocol: "chat",
  origin: (version, arch) => npm(`@xai-official/grok-linux-${arch}`, version, "bin/grok.br", "native"),
  command: () => `"$CLI" --yolo --trust --model gateway "$@" --prompt-file "$PROMPT_FILE"`,
  env: ({ token }) => ({ XAI_API_KEY: token, GROK_DISABLE_AUTOUPDATER: "1", GROK_TELEMETRY_ENABLED: "0" }),
  config: ({ url, model, contextWindow }) => ({
    ".grok/config.toml": `models.default = "gateway"
[model.gateway]
model = ${json(model)}
base_url = "${url}/v1"
env_key = "XAI_API_KEY"
context_window = ${contextWindow ?? DEFAULT_WINDOW}`,
  }),
  instructionFile: "AGENTS.md",
  alsoReads: ["Agents.md", "AGENT.md", "CLAUDE.md", "Claude.md", "CLAUDE.local.md"],
  skillsFolders: [".grok/skills", ".agents/skills", ".claude/skills"],
  turnCapFlag: "--max-turns",
};

const pi: Adapter = {
  version: "1.10.0",
  protocol: "chat",
  origin: (version) => npm("@earendil-works/pi-coding-agent", version, "dist/bundle/cli.js", "node"),
  command: ({ model }) =>
    `"$CLI" --provider gateway --model ${quote(model)} --no-session --approve "$@" --print <"$PROMPT_FILE"`,
  env: () => ({ PI_OFFLINE: "1", PI_TELEMETRY: "0" }),
  config: ({ url, token, model, contextWindow }) => ({
    ".pi/agent/models.json": json({
      providers: {
        gateway: {
          ...{ baseUrl: `${url}/v1`, api: "openai-completions", apiKey: token },
          models: [{ id: model, contextWindow: contextWindow ?? DEFAULT_WINDOW }],
        },
      },
    }),
  }),
  instructionFile: "AGENTS.md",
  alsoReads: ["CLAUDE.md"],
  skillsFolders: [".pi/skills", ".agents/skills"],
};

export const ADAPTERS = { "claude-code": claudeCode, codex, "gemini-cli": geminiCli, opencode, aider, grok, pi };
export type AgentName = keyof typeof ADAPTERS;
export const AGENT_NAMES = Object.keys(ADAPTERS) as AgentName[];
