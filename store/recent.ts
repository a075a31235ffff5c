import { LRUCache } from "lru-cache";

/** An LRU cache. It evicts the least recently used values once their weights pass `maxWeight`, but never the newest. */
export function recent<Value extends {}>(maxWeight: number, weigh: (value: Value) => number): LRUCache<string, Value> {
  // LRUCache throws on a size of 0, and would not keep a value that is over the maximum.
  const sizeCalculation = (value: Value): number => Math.min(maxWeight, Math.max(1, weigh(value)));
  return new LRUCache({ maxSize: maxWeight, sizeCalculation });
}
