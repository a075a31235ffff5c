export interface TextWatch {
  look(body: unknown): void;
  /** The components whose text no request has held. */
  unseen(): string[];
}

/** Drops what wrapping, indenting and quoting as JSON can change. */
function normalise(text: string): string {
  return text
    .replace(/\\u([\da-fA-F]{4})/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/\\+[nrt]?|\s+/g, "");
}

function stringsIn(body: unknown): string[] {
  const strings: string[] = [];
  for (const open = [body]; open.length > 0; ) {
    const value = open.pop();
    if (typeof value === "string") strings.push(value);
    else if (typeof value === "object" && value !== null) for (const inner of Object.values(value)) open.push(inner);
  }
  return strings;
}

/** Anywhere in a request counts, since CLIs put instructions in messages, tool descriptions and tool results. */
export function watchFor(expected: Readonly<Record<string, string>>): TextWatch {
  let awaited = Object.entries(expected).map(([component, text]) => ({ component, text: normalise(text) }));
  awaited = awaited.filter(({ text }) => text !== "");
  return {
    look(body) {
      if (awaited.length === 0) return;
      const sent = stringsIn(body).map(normalise);
      awaited = awaited.filter(({ text }) => !sent.some((string) => string.includes(text)));
    },
    unseen: () => awaited.map(({ component }) => component),
  };
}
