export interface Recent<Value> {
  get(key: string): Value | undefined;
  set(key: string, value: Value): void;
}

/** An LRU cache. It evicts the least recently used values once their weights pass `maxWeight`, but never the newest. */
export function recent<Value>(maxWeight: number, weigh: (value: Value) => number): Recent<Value> {
  const entries = new Map<string, { value: Value; weight: number }>();
  let total = 0;
  const drop = (key: string): void => {
    total -= entries.get(key)?.weight ?? 0;
    entries.delete(key);
  };
  const set = (key: string, value: Value): void => {
    drop(key);
    const weight = weigh(value);
    entries.set(key, { value, weight });
    total += weight;
    for (const oldest of entries.keys()) {
      if (total <= maxWeight || oldest === key) break;
      drop(oldest);
    }
  };
  return {
    set,
    get(key) {
      const value = entries.get(key)?.value;
      if (value !== undefined) set(key, value);
      return value;
    },
  };
}
