import type { ModelSource } from "../../harness/models/model.js";
import { endpointHash } from "../../harness/models/target.js";
import { listed } from "../../lib/text/wording.js";
import type { ResultRecord, RunNotes } from "../../store/journal/records.js";

// A model's name is only a label. What stands behind it is known from its address, and from the name in its replies.

/** A hash of each model's address, by its name. */
export function endpointsOf(models: readonly ModelSource[]): Record<string, string> {
  return Object.fromEntries(
    models.flatMap(({ name, transport }) => (transport ? [[name, endpointHash(transport().target.baseUrl)]] : [])),
  );
}

/** The names of the models that a run called at another address. */
export function movedModels({ endpoints = {} }: RunNotes, models: readonly ModelSource[]): string[] {
  const moved = Object.entries(endpointsOf(models)).filter(([name, hash]) => (endpoints[name] ?? hash) !== hash);
  return moved.map(([name]) => name);
}

export function describeMove(name: string): string {
  return `${name} is at another address (pass --same-model if it is the same model there)`;
}

/** The run's list of the models that have replied, with those of this trial. Null if it adds none. */
export function withReplyModels({ replyModels = {} }: RunNotes, result: ResultRecord): RunNotes["replyModels"] | null {
  const grown = Object.entries(result.replyModels ?? {})
    .map(([name, seen]): [string, string[]] => [name, [...new Set([...(replyModels[name] ?? []), ...seen])]])
    .filter(([name, all]) => all.length > (replyModels[name]?.length ?? 0));
  return grown.length > 0 ? { ...replyModels, ...Object.fromEntries(grown) } : null;
}

/** A caveat for each of the models whose replies did not all name the same one. */
export function changedModelNotices({ replyModels = {} }: RunNotes): string[] {
  return Object.entries(replyModels)
    .filter(([, seen]) => seen.length > 1)
    .map(
      ([name, seen]) =>
        `The model behind ${name} changed during the run: its replies name ${listed(seen)}. Its arms mix them.`,
    );
}
