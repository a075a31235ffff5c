export type Row = string[];

export const code = (text: string): string => `\`${text}\``;
export const codeList = (names: readonly string[]): string => names.map(code).join(", ");

/** Descriptions are markdown, so only what would break a table or pass for HTML or a formula is escaped. */
function cell(text: string): string {
  return text
    .replace(/\s*\n\s*/g, " ")
    .replace(/`[^`]*`|[<$]/g, (found) => (found.length > 1 ? found : `\\${found}`))
    .replaceAll("|", "\\|");
}

export function table(headers: Row, rows: Row[]): string {
  if (rows.length === 0) return "";
  return [headers, headers.map(() => "---"), ...rows].map((row) => `| ${row.map(cell).join(" | ")} |`).join("\n");
}

/** Returns the description as a sentence. Throws if there is none, which is how CI finds an undescribed name. */
export function described(name: string, description: string | undefined): string {
  const text = description?.trim();
  if (!text) throw new Error(`${name} has no description. Write one in the code that defines it.`);
  return `${text.replace(/^[a-z](?=[a-z]*[ ,;])/, (letter) => letter.toUpperCase())}${/[.?]$/.test(text) ? "" : "."}`;
}

export function page(title: string, ...blocks: string[]): string {
  const notice = "<!-- `npm run reference` writes this page from the code. Edit the descriptions there. -->";
  return `${[notice, `# ${title}`, ...blocks].filter(Boolean).join("\n\n")}\n`;
}
