import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Span } from "../../trajectory/differences.js";
import type { Passage } from "../../trajectory/steps.js";
import { useKept } from "../place.js";
import { counted } from "./figures.js";

const MAX_MARKS = 200;
const CHARACTERS_A_LINE = 110;

/** Names a part of the page, so that a fold in it is not taken for one with the same text elsewhere. */
export const FoldScope = createContext("");

interface Searched {
  text: string;
  search: RegExp | null;
}

export function Marked({ text, search }: Searched) {
  if (!search) return <>{text}</>;
  const pieces = text.split(search);
  return (
    <>
      {pieces.slice(0, 2 * MAX_MARKS).map((piece, at) => (at % 2 ? <mark key={at}>{piece}</mark> : piece))}
      {pieces.slice(2 * MAX_MARKS).join("")}
    </>
  );
}

/** Where the first few lines end, counting a long line as several. */
function lengthOf(lines: string[], count: number): number {
  const kept = lines.slice(0, count);
  while (kept.length > 1 && kept.at(-1) === "") kept.pop();
  const length = kept.reduce((sum, line) => sum + line.length + 1, 0);
  return Math.min(length, count * CHARACTERS_A_LINE);
}

/** Text behind a button, unless it is hardly longer than the button. */
function Gap({ text, search }: Searched) {
  const [open, setOpen] = useKept(`fold ${useContext(FoldScope)} ${text.length} ${text.slice(0, 20)}`, false);
  const count = text.trimEnd().split("\n").length;
  if (count < 4 && text.length < 3 * CHARACTERS_A_LINE) return <Marked text={text} search={search} />;
  const amount = count < 4 ? counted(text.length, "more character") : counted(count, "more line");
  return (
    <>
      <button type="button" class="tj-more" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? "Fold" : `${amount}${search?.test(text) ? ", with matches" : ""}`}
      </button>
      {open && <Marked text={text} search={search} />}
    </>
  );
}

/**
 * The offsets at which shown and folded parts end, alternately. The first `head` lines, the line of the first match and
 * the last `tail` lines are shown.
 */
function foldsOf({ text, search }: Searched, head: number, tail: number): number[] {
  const lines = text.split("\n");
  const from = lengthOf(lines, head);
  const to = Math.max(from, text.length + 1 - lengthOf(lines.toReversed(), tail));
  const match = search?.exec(text);
  const matchEnd = match ? match.index + match[0].length : 0;
  if (!match || matchEnd <= from || match.index >= to) return [from, to, text.length];
  const start = Math.max(text.lastIndexOf("\n", match.index) + 1, match.index - CHARACTERS_A_LINE);
  const end = Math.min(text.indexOf("\n", matchEnd) + 1 || text.length, matchEnd + CHARACTERS_A_LINE);
  return [Math.min(from, start), start, end, Math.max(end, to), text.length];
}

function Folded({ text, search, head, tail }: Searched & { head: number; tail: number }) {
  // A fold must not split a surrogate pair.
  const ends = foldsOf({ text, search }, head, tail).map(
    (end) => end + Number((text.codePointAt(end - 1) ?? 0) > 0xffff),
  );
  return (
    <>
      {ends.map((end, at) => {
        const Piece = at % 2 ? Gap : Marked;
        return <Piece key={`${at} ${ends.length}`} text={text.slice(ends[at - 1] ?? 0, end)} search={search} />;
      })}
    </>
  );
}

export function Text({ passage, search, spans }: { passage: Passage; search: RegExp | null; spans?: Span[] }) {
  const { style, text } = passage;
  const body = spans?.map((span, at) => {
    if (span.change === "none") {
      const head = at === 0 ? 1 : 2;
      const tail = at === spans.length - 1 ? 0 : 3;
      return <Folded key={at} text={span.text} search={search} head={head} tail={tail} />;
    }
    return (
      <span key={at} class={`tj-changed-${span.change}`}>
        <Folded text={span.text} search={search} head={8} tail={3} />
      </span>
    );
  });
  return (
    <div class={`tj-text tj-${style}`}>
      {body ?? <Folded text={text} search={search} head={5} tail={style === "output" ? 3 : 0} />}
    </div>
  );
}
