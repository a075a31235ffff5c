import { useEffect, useState } from "preact/hooks";
import { inNaturalOrder } from "../../../lib/collections.js";
import type { Route } from "../routes.js";
import { navigate, replaceRoute } from "./route.js";

interface Field {
  route: Route;
  /** Its key in the link. */
  name: string;
  label: string;
}

/** Whether the texts hold every word of the search between them. */
export function matches(search: string | undefined, ...texts: (string | null)[]): boolean {
  if (!search) return true;
  const all = texts.join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

export function Search({ route, label, name = "search" }: Omit<Field, "name"> & { name?: string }) {
  return (
    <label class="search">
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={route[name] ?? ""}
        onInput={(event) => replaceRoute({ ...route, [name]: event.currentTarget.value })}
      />
      {name === "search" && <kbd class="wide-only">/</kbd>}
    </label>
  );
}

interface SelectProps extends Field {
  options: (readonly [value: string, label: string])[];
  value?: string;
  /** Where an option leads. By default, to this route with that value. */
  routeTo?: (value: string) => Route;
}

/** Absent when there is nothing to choose. */
export function Select({ route, name, label, options, value = route[name] ?? "", routeTo }: SelectProps) {
  const all = options.some(([each]) => each === value) ? options : [...options, [value, value] as const];
  if (all.length < 2) return null;
  return (
    <label class="select">
      <span>{label}</span>
      <select
        aria-label={label}
        value={value}
        onChange={({ currentTarget }) =>
          navigate(routeTo?.(currentTarget.value) ?? { ...route, [name]: currentTarget.value })
        }
      >
        {all.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

/** "All", then each value that occurs. */
export function allOr(values: (string | null)[]): [string, string][] {
  const distinct = [...new Set(values)];
  const named = distinct.length < 2 ? [] : distinct.flatMap((value) => value || []).sort(inNaturalOrder);
  return [["", "All"], ...named.map((value): [string, string] => [value, value])];
}

export function CopyButton({ label, text }: { label: string; text: () => string }) {
  const [said, say] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => say(""), 1600);
    return () => clearTimeout(timer);
  }, [said]);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text());
      say("Copied");
    } catch {
      prompt("The browser keeps the clipboard shut. Copy this:", text());
    }
  }
  return (
    <button type="button" aria-live="polite" onClick={copy}>
      {said || label}
    </button>
  );
}
