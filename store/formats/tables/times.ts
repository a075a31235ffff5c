const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)\s*(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** Milliseconds since 1970, or NaN. A time with no zone is taken as UTC, so that every machine reads it alike. */
export function instantOf(text: string | null | undefined): number {
  const match = ISO_TIME.exec(text?.trim() ?? "");
  if (!match) return Number.NaN;
  const [, day, time = "00:00", zone = "Z"] = match;
  // Date.parse would take 30 February for a day in March.
  if (new Date(`${day}T00:00Z`).getUTCDate() !== Number(day?.slice(-2))) return Number.NaN;
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}` : "Z";
  return Date.parse(`${day}T${time}${offset}`);
}

export function isoTime(text: string | null | undefined): string | null {
  const instant = instantOf(text);
  return Number.isNaN(instant) ? null : new Date(instant).toISOString();
}

export function secondsBetween(start: string | null | undefined, end: string | null | undefined): number | null {
  const seconds = (instantOf(end) - instantOf(start)) / 1000;
  return seconds >= 0 ? seconds : null;
}
