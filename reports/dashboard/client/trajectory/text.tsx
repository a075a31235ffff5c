import { useState } from "preact/hooks";
import type { Span } from "../../trajectory/differences.js";
import type { Passage } from "../../trajectory/steps.js";

const MOST_MARKS = 200;
const CHARACTERS_A_LINE = 110;

interface Searched {
  text: string;
  search: RegExp | null;
}

export function Marked({ text, search }: Searched) {
  if (!search) return <>{text}</>;
  const pieces = text.split(search);
  return (
    <>
      {pieces.slice(0, 2 * MOST_MARKS).map((piece, at) => (at % 2 ? <mark key={at}>{piece}</mark> : piece))}
      {pieces.slice(2 * MOST_MARKS).join("")}
    </>
  );
}

/** Where the first few lines end, counting a long line as several. */
function lengthOf(lines: string[], count: number): number {
  const length = lines.slice(0, count).reduce((sum, line) => sum + line.length + 1, 0);
  return Math.min(length, count * CHARACTERS_A_LINE);
}

/** Keeps `head` and `tail` lines, and the rest behind a button. A match is never hidden. */
function Folded({ text, search, head, tail }: Searched & { head: number; tail: number }) {
  const [open, setOpen] = useState(false);
  const lines = text.split("\n");
  const from = lengthOf(lines, head);
  const to = text.length + 1 - lengthOf(lines.toReversed(), tail);
  const hidden = text.slice(from, Math.max(from, to));
  const count = hidden.trimEnd().split("\n").length;
  const isShort = count < 4 && hidden.length < 3 * CHARACTERS_A_LINE;
  if (isShort || search?.test(text)) return <Marked text={text} search={search} />;
  const amount =
    count < 4 ? `${hidden.length.toLocaleString("en")} more characters` : `${count.toLocaleString("en")} more lines`;
  const toggle = (
    <button type="button" class="tj-more" aria-expanded={open} onClick={() => setOpen(!open)}>
      {open ? "Fold" : amount}
    </button>
  );
  return (
    <>
      {open ? text : text.slice(0, from).toWellFormed()}
      {toggle}
      {!open && text.slice(to).toWellFormed()}
    </>
  );
}

export function Text({ passage, search, spans }: { passage: Passage; search: RegExp | null; spans?: Span[] }) {
  const { style, text } = passage;
  const body = spans?.map((span, at) => {
    if (span.change === "none") {
      const [head, tail] = [at === 0 ? 1 : 2, at === spans.length - 1 ? 0 : 3];
      return <Folded key={at} text={span.text} search={search} head={head} tail={tail} />;
    }
    return (
      <span key={at} class={`tj-changed-${span.change}`}>
        <Folded text={span.text} search={search} head={12} tail={5} />
      </span>
    );
  });
  return (
    <div class={`tj-text tj-${style}`}>
      {body ?? <Folded text={text} search={search} head={5} tail={style === "output" ? 3 : 0} />}
    </div>
  );
}
