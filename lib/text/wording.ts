/** How findings and reports write numbers, so that one figure looks the same everywhere. */

export const UNKNOWN = "–";

export function whole(value: number): string {
  return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** Writes a count with its noun, as the reports do. */
export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${whole(count)} ${count === 1 ? noun : nouns}`;
}

/** Writes a share as a percentage, as the reports do. */
export function percent(share: number | null, digits = 1): string {
  return share === null ? UNKNOWN : `${(share * 100).toFixed(digits)}%`;
}

export function signed(value: number, digits: number): string {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value < 0 ? "-" : "+"}${size}`;
}

/** The size of a difference of rates, such as "5 points". */
export function points(difference: number): string {
  const size = Number((Math.abs(difference) * 100).toFixed(1));
  return `${size} ${size === 1 ? "point" : "points"}`;
}

export function times(ratio: number): string {
  if (ratio >= 100) return `${quantity(ratio)}×`;
  return `${ratio >= 0.1 ? ratio.toFixed(2) : Number(ratio.toPrecision(2))}×`;
}

/** Three significant digits, with k, M or B. */
export function quantity(value: number | null): string {
  if (value === null) return UNKNOWN;
  const rounded = Number(value.toPrecision(3));
  const units = [
    [1e9, "B"],
    [1e6, "M"],
    [1e3, "k"],
  ] as const;
  const [size, suffix] = units.find(([unit]) => Math.abs(rounded) >= unit) ?? [1, ""];
  return `${Number((rounded / size).toPrecision(3))}${suffix}`;
}

export function fileSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

export function dollars(value: number | null): string {
  if (value === null) return UNKNOWN;
  if (value >= 1000) return `$${whole(value)}`;
  return `$${value === 0 || value >= 0.1 ? value.toFixed(2) : value.toPrecision(2)}`;
}

export function duration(seconds: number | null): string {
  if (seconds === null) return UNKNOWN;
  if (seconds >= 7200) return `${quantity(seconds / 3600)} h`;
  return seconds >= 600 ? `${quantity(seconds / 60)} min` : `${quantity(seconds)} s`;
}

export function pValue(p: number): string {
  return p < 0.0001 ? "< 0.0001" : p.toPrecision(2);
}

/** "p = 0.031" or "p < 0.0001". */
export function pStatement(p: number): string {
  return p < 0.0001 ? `p ${pValue(p)}` : `p = ${pValue(p)}`;
}

/** "a, b and c", or the first few and how many more. */
export function listed(names: readonly string[], maxShown = 5): string {
  if (names.length > maxShown)
    return `${names.slice(0, maxShown).join(", ")} and ${whole(names.length - maxShown)} more`;
  return names.length < 2 ? names.join("") : `${names.slice(0, -1).join(", ")} and ${names.at(-1)}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
