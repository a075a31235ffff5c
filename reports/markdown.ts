import { stripVTControlCharacters } from "node:util";
import { type Block, METHOD, type Report, type Table } from "./report.js";
import { plainText } from "./text.js";

/** The report as GitHub-flavoured markdown. Each chart is a link to `chartFile(name)`. */
export function reportMarkdown(report: Report): string {
  const lead = report.blocks[0]?.kind === "chart" ? 1 : 0;
  const parts = [
    `# ${escapeMarkdown(report.title)}`,
    `**${escapeMarkdown(report.answer)}**`,
    escapeMarkdown(report.verdict ?? ""),
    ...report.blocks.slice(0, lead).map(blockMarkdown),
    tableMarkdown(report.summary),
    report.notes.map((note) => `> ${lineMarkdown(note)}`).join("\n>\n"),
    ...report.blocks.slice(lead).map(blockMarkdown),
  ];
  return `${parts.filter((part) => part !== "").join("\n\n")}\n`;
}

/** Short markdown for a pull request: no images and no details, with the method and the facts folded away. */
export function briefMarkdown(report: Report): string {
  const start = report.blocks.findLastIndex((block) => block.kind === "heading" && block.text === METHOD);
  const folded = report.blocks.slice(start).filter((block) => block.kind !== "heading");
  const parts = [
    "<details><summary>Method, and how to reproduce it</summary>",
    ...folded.map(blockMarkdown),
    "</details>",
  ];
  return `##${reportMarkdown({ ...report, blocks: [] })}\n${parts.join("\n\n")}\n`;
}

export function chartFile(name: string): string {
  return `${name.replace(/[^\w-]/g, "-")}.svg`;
}

export function blockMarkdown(block: Block): string {
  switch (block.kind) {
    case "heading":
      return `## ${escapeMarkdown(block.text)}`;
    case "paragraph":
      return lineMarkdown(block.text);
    case "list":
      return block.items.map((item) => `- ${lineMarkdown(item)}`).join("\n");
    case "table":
      return tableMarkdown(block);
    case "chart":
      return `![${escapeMarkdown(block.description)}](${chartFile(block.name)})`;
    case "code":
      return codeMarkdown(block.text, block.language);
  }
}

/** An underscore inside a word cannot start emphasis, and is left alone so that the file reads well unrendered. */
export function escapeMarkdown(text: string): string {
  return plainText(text)
    .replace(/[\\`*[\]|~$#]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, "\\$&")
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
}

/** Text that begins a line could also begin a list or a rule. */
function lineMarkdown(text: string): string {
  return escapeMarkdown(text)
    .replace(/^[-+=]/, "\\$&")
    .replace(/^(\d+)([.)])(?= |$)/, "$1\\$2");
}

function tableMarkdown({ headers, rows }: Table): string {
  if (rows.length === 0) return "";
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const isNumeric = (at: number): boolean => at > 0 && rows.every((row) => /^([-+$<] ?)?\d|^–?$/.test(row[at] ?? ""));
  return [
    line(headers.map(escapeMarkdown)),
    line(headers.map((_, at) => (isNumeric(at) ? "--:" : "---"))),
    ...rows.map((row) => line(row.map(escapeMarkdown))),
  ].join("\n");
}

function codeMarkdown(text: string, language: string): string {
  const body = stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
  const longestRun = (body.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  return `${fence}${language.replace(/\W/g, "")}\n${body}\n${fence}`;
}
