import { Fragment, options } from "preact";

const UNSEEN = /(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}]/gu;

/** Spells out the characters that would hide, or reorder the text around them. */
export function spelledOut(text: string): string {
  return text.replace(
    UNSEEN,
    (character) => `‹U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`,
  );
}

function guarded(child: unknown): unknown {
  if (typeof child === "string") return spelledOut(child);
  return Array.isArray(child) ? child.map(guarded) : child;
}

/** Applies `spelledOut` to all text that Preact renders, in one place, so that no view can forget it. */
export function guardText(): void {
  options.vnode = ({ type, props }) => {
    if (typeof type !== "string" && type !== Fragment) return;
    const fields = props as Record<string, unknown>;
    for (const name of ["children", "title", "aria-label"]) if (name in fields) fields[name] = guarded(fields[name]);
  };
}
