import "./patch.css";
import { useMemo } from "preact/hooks";
import { plural } from "../../../lib/text/wording.js";
import { useKept } from "./place.js";
import { Marked } from "./trajectory/text.js";

const FIRST_LINES = 40;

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
    // Redaction can shorten a hunk, and must not put the next file out of step.
    if (line.startsWith("diff --git ")) {
      before = 0;
      after = 0;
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

interface Props {
  patch: string;
  /** With a name, which tells it from the page's others, a long patch is folded. */
  name?: string;
  search?: RegExp | null;
}

export function Patch({ patch, name, search = null }: Props) {
  const lines = useMemo(() => classified(patch), [patch]);
  const [isOpen, setOpen] = useKept(`patch ${name}`, false);
  const folds = name !== undefined && !search && lines.length > FIRST_LINES + 10;
  return (
    <>
      <pre class="patch">
        {(folds && !isOpen ? lines.slice(0, FIRST_LINES) : lines).map(({ kind, line }, at) => (
          <span key={at} data-kind={kind}>
            <Marked text={`${line}\n`} search={search} />
          </span>
        ))}
      </pre>
      {folds && (
        <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? "Fold" : `Show ${plural(lines.length - FIRST_LINES, "more line")}`}
        </button>
      )}
    </>
  );
}
