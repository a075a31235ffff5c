import "./patch.css";

type LineKind = "file" | "hunk" | "added" | "removed" | "context";

/** Counts a hunk's lines, since a removed line that starts with `--` looks just like a file's header. */
function classified(patch: string): { kind: LineKind; line: string }[] {
  let before = 0;
  let after = 0;
  const kindOf = (line: string): LineKind => {
    const hunk = line.match(/^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/);
    if (hunk) {
      before = Number(hunk[1] ?? 1);
      after = Number(hunk[2] ?? 1);
    }
    if (hunk || line.startsWith("\\")) return "hunk";
    if (before <= 0 && after <= 0) return "file";
    if (!line.startsWith("+")) before--;
    if (!line.startsWith("-")) after--;
    if (line.startsWith("+")) return "added";
    return line.startsWith("-") ? "removed" : "context";
  };
  return patch
    .replace(/\r?\n$/, "")
    .split(/\r?\n/)
    .map((line) => ({ kind: kindOf(line), line }));
}

export function Patch({ patch }: { patch: string }) {
  return (
    <pre class="patch">
      {classified(patch).map(({ kind, line }, at) => (
        <span key={at} data-kind={kind}>
          {`${line}\n`}
        </span>
      ))}
    </pre>
  );
}
