import { stripVTControlCharacters } from "node:util";
import type { Redactor } from "../../experiments/results/redact.js";
import { rerunName } from "../../experiments/results/source.js";
import { InputError } from "../../lib/errors.js";
import { recent } from "../../store/recent.js";
import type { StoreView, ViewedRun } from "../../store/store-view.js";

const MAX_ROWS_HELD = 500_000;

/** A colour code in the middle of a secret would hide it from the redactor. */
function withoutEscapes<Value>(value: Value): Value {
  const json = JSON.stringify(value);
  if (!/\\u001b|\u009b/.test(json)) return value;
  return JSON.parse(json, (_key, one: unknown) => (typeof one === "string" ? stripVTControlCharacters(one) : one));
}

/**
 * The runs named in `from`, or all, with secrets and local paths gone. Since pages are made from this and nothing else,
 * no text is cut or drawn before it is redacted, and their links agree. Each run stays as it was first read.
 */
export async function redactedView(view: StoreView, redactor: Redactor, from: readonly string[]): Promise<StoreView> {
  for (const name of from) await view.run(name);
  const listing = await view.runs();
  // A gate's decision rests on its rerun.
  const wanted = new Set([...from, ...from.map(rerunName)]);
  const chosen = listing.runs.filter(({ name }) => from.length === 0 || wanted.has(name));
  const labels = redactor.deep(chosen.map(({ name }) => ({ label: name })));
  const shownAs = new Map(chosen.map(({ name }, at) => [name, labels[at]?.label ?? name]));
  const storedAs = new Map(Array.from(shownAs, ([stored, shown]) => [shown, stored]));
  // A rerun is looked for under a name that is made from its gate's.
  const reruns = new Map(Array.from(shownAs, ([stored, shown]) => [rerunName(shown), shownAs.get(rerunName(stored))]));
  const held = recent<ViewedRun>(MAX_ROWS_HELD, ({ rows }) => rows.length);

  function storedName(name: string): string {
    const stored = storedAs.get(name);
    if (stored === undefined) throw new InputError(`There is no run "${name}".`);
    return stored;
  }

  async function run(name: string): Promise<ViewedRun> {
    const known = held.get(name);
    if (known) return known;
    const { trials, traced, ...rest } = await view.run(storedName(name));
    // Redact the whole run in one call, so that two labels that would be redacted to the same text stay distinct.
    const clean = redactor.deep(rest);
    const made = { ...clean, trials, traced, name, overview: { ...clean.overview, name } };
    held.set(name, made);
    return made;
  }

  return {
    run,
    version: () => "",
    async runs() {
      const runs = chosen.map((one) => ({ ...redactor.deep(one), name: shownAs.get(one.name) ?? "" }));
      return { runs, notices: from.length === 0 ? listing.notices.map(redactor.text) : [] };
    },
    async journalled(name) {
      const shown = reruns.get(name) ?? name;
      return chosen.some((one) => one.name === storedAs.get(shown) && one.kind === "run") ? run(shown) : null;
    },
    running: async (name) => redactor.deep(withoutEscapes(await view.running(storedName(name)))),
    evidence: (name, trial) => redactor.deep(withoutEscapes(view.evidence(storedName(name), trial))),
    campaigns: () => redactor.deep(view.campaigns()),
    async details(name, trials, soFar) {
      const details = await view.details(storedName(name), trials, soFar);
      return new Map(Array.from(details, ([trial, detail]) => [trial, redactor.deep(withoutEscapes(detail))]));
    },
    candidates: () => redactor.deep(withoutEscapes(view.candidates())),
    experience: async () =>
      (await view.experience()).flatMap((one) => {
        const shown = shownAs.get(one.run);
        return shown === undefined ? [] : [{ ...redactor.deep(one), run: shown }];
      }),
  };
}
