/** Groups in the order of their first item. Items whose key is null belong to none. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key | null): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key === null) continue;
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The sum of the values that are known, or null when none is. */
export function knownSum<Item>(items: Iterable<Item>, read: (item: Item) => number | null): number | null {
  let total: number | null = null;
  for (const item of items) {
    const value = read(item);
    if (value !== null) total = (total ?? 0) + value;
  }
  return total;
}

/** The mean of the values that are known, or null when none is. */
export function knownMean<Item>(items: Iterable<Item>, read: (item: Item) => number | null): number | null {
  let total = 0;
  let known = 0;
  for (const item of items) {
    const value = read(item);
    if (value === null) continue;
    total += value;
    known++;
  }
  return known === 0 ? null : total / known;
}

export function countOf<Item>(items: Iterable<Item>, matches: (item: Item) => boolean): number {
  let count = 0;
  for (const item of items) if (matches(item)) count++;
  return count;
}

/** By code unit, so that a finding does not depend on the machine's locale. */
export function byName(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

let collator: Intl.Collator | undefined;

/** For lists that people read: t2 comes before t10. What is seeded or hashed keeps to `byName`, which never changes. */
export function inNaturalOrder(a: string, b: string): number {
  collator ??= new Intl.Collator("en", { numeric: true });
  return collator.compare(a, b) || byName(a, b);
}
