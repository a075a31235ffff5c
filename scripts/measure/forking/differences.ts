export interface Difference {
  path: string;
  first: string;
  second: string;
}

const CONTEXT = 60;

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

/** The places at which two JSON values differ, each with the text around its first differing character. */
export function differences(a: unknown, b: unknown, path = ""): Difference[] {
  if (isObject(a) && isObject(b)) {
    return Object.keys({ ...a, ...b }).flatMap((key) => differences(a[key], b[key], `${path}.${key}`));
  }
  const first = JSON.stringify(a) ?? "absent";
  const second = JSON.stringify(b) ?? "absent";
  if (first === second) return [];
  let at = 0;
  while (first[at] === second[at]) at++;
  const around = (text: string): string => text.slice(Math.max(0, at - CONTEXT), at + CONTEXT);
  return [{ path, first: around(first), second: around(second) }];
}
