import fc from "fast-check";
import { InputError } from "../../lib/errors.js";

/** PROPERTY_SCALE=100 makes a long pass, and PROPERTY_SEED a different one. */
const scale = Number(process.env.PROPERTY_SCALE ?? 1);
const seed = Number(process.env.PROPERTY_SEED ?? 1);

export function forAll<Value>(values: fc.Arbitrary<Value>, holds: (value: Value) => void, runs = 200): void {
  fc.assert(
    fc.property(values, (value) => void holds(value)),
    { seed, numRuns: runs * scale },
  );
}

export function forAllAsync<Value>(values: fc.Arbitrary<Value>, holds: (value: Value) => Promise<void>, runs = 100) {
  return fc.assert(fc.asyncProperty(values, holds), { seed, numRuns: runs * scale });
}

/** Text made of a grammar's own pieces, which reaches much further into a parser than random letters do. */
export function soup(pieces: readonly string[], maxLength = 20): fc.Arbitrary<string> {
  const piece = fc.constantFrom(...pieces, " ", "\n", "a", "1", "é", "😀");
  return fc.array(piece, { maxLength, size: "max" }).map((parts) => parts.join(""));
}

/** Null for an InputError. Any other throw fails the property. */
export function unlessRefused<Value>(read: () => Value): Value | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return null;
    throw error;
  }
}

export const cuts = fc.array(fc.nat(2000), { maxLength: 12 });

export function cutUp<Whole extends string | Buffer>(whole: Whole, places: readonly number[]): Whole[] {
  const ends = [...places.map((place) => place % (whole.length + 1)).sort((a, b) => a - b), whole.length];
  return ends.map((end, index) => whole.slice(ends[index - 1] ?? 0, end) as Whole);
}

/** As JSON gives it back, so with no negative zero. */
export const json = fc.jsonValue({ maxDepth: 3 }).map((value) => JSON.parse(JSON.stringify(value)));
