import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** A shipped file or folder. This module is one level below the package root in a clone, and two in dist/. */
export function packagePath(...segments: string[]): string {
  const above = fileURLToPath(new URL("..", import.meta.url));
  return join(above, existsSync(join(above, "package.json")) ? "" : "..", ...segments);
}

export function packageVersion(): string {
  return (JSON.parse(readFileSync(packagePath("package.json"), "utf8")) as { version: string }).version;
}

const templates = new Map<string, string>();

/** A shipped prompt, such as `harness/prompts/summarise.md`, with its `{{name}}` slots filled. */
export function fillPrompt(path: string, values: Record<string, string | number> = {}): string {
  const template = templates.get(path) ?? readFileSync(packagePath(path), "utf8").trimEnd();
  templates.set(path, template);
  return template.replace(/\{\{(\w+)\}\}/g, (slot, name: string) => String(values[name] ?? slot));
}
