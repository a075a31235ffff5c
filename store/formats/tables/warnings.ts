import type { ColumnReader } from "./cells.js";
import type { Columns } from "./columns.js";

/** Warns of cells that were read as written, but look like typing mistakes. */
export function warningsAbout({ headers, at, extra }: Columns, readers: ColumnReader[]): string[] {
  return readers.flatMap(({ labels, counts }, index) => {
    const column = `column "${headers[index]}"`;
    if (extra.includes(index) && counts.texts > 0 && counts.numbers > counts.texts) {
      const [text] = labels.values();
      return [`${column} is mostly numbers, but also holds text such as ${JSON.stringify(text)}.`];
    }
    const twins = [at.task, at.harness, at.model, at.category].includes(index) && findTwins(labels.values());
    return twins ? [`${column} has both ${twins}, which count as different. If they are one, spell them alike.`] : [];
  });
}

function findTwins(labels: Iterable<string>): string | null {
  const seen = new Map<string, string>();
  for (const label of labels) {
    const key = label.normalize("NFKC").trim().toLowerCase().replace(/\.$/, "");
    const twin = seen.get(key) ?? label;
    if (twin !== label) return `${JSON.stringify(twin)} and ${JSON.stringify(label)}`;
    seen.set(key, label);
  }
  return null;
}
