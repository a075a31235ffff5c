import { useMemo } from "preact/hooks";
import { differences } from "../../trajectory/differences.js";
import { type Entry, LABELS, shownName } from "../../trajectory/steps.js";
import { duration } from "./figures.js";
import { Marked, Text } from "./text.js";

interface Props {
  entry: Entry;
  search: RegExp | null;
  /** At the fork: the other trial's like entry, or null if it has none. */
  against?: Entry | null;
  /** The one trial that has it, in a shared step. */
  onlyIn?: string;
}

export function EntryView({ entry, search, against, onlyIn }: Props) {
  const { kind, subject, role, note, failed, ms, passages, images } = entry;
  const differs = against !== undefined && against?.digest !== entry.digest;
  const spans = useMemo(
    () =>
      differs && against ? passages.map(({ text }, at) => differences(text, against.passages[at]?.text ?? "")[0]) : [],
    [differs, against, passages],
  );
  const shown = (one: Entry): string => JSON.stringify([one.subject, one.note, one.passages, one.images]);
  const unseen = differs && against && shown(against) === shown(entry);
  const successTone = kind === "check" ? "tj-good" : "";
  const tone = failed ? "tj-bad" : successTone;
  const name = shownName(entry);
  return (
    <div class={`tj-entry tj-${kind}-entry ${differs && !against ? "tj-own" : ""}`}>
      {(kind !== "text" || note || passages.length === 0) && (
        <div class="tj-label">
          {LABELS[kind] && <span>{LABELS[kind]}</span>}
          {kind === "text" && passages.length === 0 && !images && <span>An empty reply</span>}
          {name && (
            <b>
              <Marked text={name} search={search} />
            </b>
          )}
          {subject && (
            <code class={differs && against && against.subject !== subject ? "tj-changed-word" : ""}>
              <Marked text={subject} search={search} />
            </code>
          )}
          {role && <span class="tj-tag">{role}</span>}
          {note && <span class={`tj-tag ${tone}`}>{note}</span>}
          {kind === "result" && passages.length === 0 && !images && <span>no output</span>}
          {ms !== undefined && ms >= 100 && <span>{duration(ms)}</span>}
          {onlyIn && <span>only in {onlyIn}</span>}
        </div>
      )}
      {passages.map((passage, at) => (
        <Text key={at} passage={passage} search={search} spans={spans[at]} />
      ))}
      {images?.map((address, at) =>
        address ? (
          <img key={at} src={address} alt="What the model was shown" />
        ) : (
          <p key={at} class="tj-aside">
            An image is left out.
          </p>
        ),
      )}
      {unseen && <p class="tj-aside">The two differ in a part that was cut or removed, or that does not print.</p>}
    </div>
  );
}
