import type { Delta } from "../model.js";

// If the chat template opened the tag itself, the stream has no opening tag, and its thinking shows as text.
const OPEN = "<think>";
const CLOSE = "</think>";

/** How many characters at the end of a text could be the start of a tag. */
function partialTag(text: string, tag: string): number {
  const at = text.lastIndexOf("<");
  return at >= 0 && tag.startsWith(text.slice(at)) ? text.length - at : 0;
}

/** Passes on one attempt's pieces, with inline think tags turned into thinking. A tag may be split between pieces. */
export function untagging(onDelta: (delta: Delta) => void): { add(delta: Delta): void; end(): void } {
  let place: "start" | "thinking" | "gap" | "text" = "start";
  let held = "";
  let isBlank = true;

  function release(length = held.length): void {
    if (length > 0) onDelta({ kind: place === "thinking" ? "thinking" : "text", text: held.slice(0, length) });
    held = held.slice(length);
  }

  function addText(text: string): void {
    held += text;
    isBlank &&= text.trim() === "";
    if (isBlank) return;
    if (place === "start") {
      const opening = held.trimStart();
      if (opening.startsWith(OPEN)) {
        place = "thinking";
        held = opening.slice(OPEN.length);
      } else if (OPEN.startsWith(opening)) return;
      else place = "text";
    }
    if (place === "thinking") {
      const end = held.indexOf(CLOSE);
      release(end < 0 ? held.length - partialTag(held, CLOSE) : end);
      if (end < 0) return;
      place = "gap";
      held = held.slice(CLOSE.length);
    }
    if (place === "gap") held = held.trimStart();
    if (held !== "") place = "text";
    release();
  }

  return { add: (delta) => (delta.kind === "text" ? addText(delta.text) : onDelta(delta)), end: () => release() };
}
