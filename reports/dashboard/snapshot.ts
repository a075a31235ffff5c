import { gzipSync } from "node:zlib";
import { groupBy } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { plural, whole } from "../../lib/text/wording.js";
import type { StoreView } from "../../store/store-view.js";
import { createAnswerer } from "./answer.js";
import {
  type CandidateInfo,
  choicesOf,
  type DrillDownGroup,
  type Pages,
  type Reply,
  type ReportPage,
} from "./pages.js";
import { type Asking, QUESTIONS, type Query, queryKey, type Route } from "./routes.js";
import { runViewOf } from "./run-view.js";

export interface Snapshot {
  replies: Record<string, Reply<unknown>>;
  runs: string[];
  /** How many of the runs' trajectories it holds, and how many it does not. */
  trajectories: number;
  leftOut: number;
  /** What is cut or missing, in sentences. */
  notices: string[];
}

export interface SnapshotSettings {
  /** For the replies, as the file holds them. */
  bytes: number;
  /** Whether candidates that have no bearing on these runs are left out. */
  onlyRelated: boolean;
  redact(text: string): string;
}

const MAX_TEXT_LENGTH = 4000;
const MAX_OPTIONS = 8;
/** Each is an analysis of its own, and their number grows fast. */
const MAX_COMBINATIONS = 40;
/** A trial with no steps says little that its cell in the grid does not. */
const MAX_BARE_TRIALS = 2000;
/** After so many in a row that do not fit, the file counts as full. */
const MAX_MISSES = 20;

/** Every list's first item, then every list's second, so that each finding keeps a link under a tight budget. */
function interleave<Item>(lists: readonly (readonly Item[])[]): Item[] {
  const placed = lists.flatMap((list) => list.map((item, place) => ({ item, place })));
  return placed.sort((a, b) => a.place - b.place).map(({ item }) => item);
}

function targetsOf(groups: readonly DrillDownGroup[]): Query[][] {
  const queriesOf = (to: Route): Query[] =>
    to.view === "trial" && to.beside ? [to, { ...to, trial: to.beside }] : [to];
  return interleave(groups.map(({ leads }) => leads.map(({ to }) => queriesOf(to))));
}

/** For each menu of a run's views, its page with each of the first options that any view has for that setting. */
function variantsOf(queries: readonly Query[], replies: Snapshot["replies"]): Query[][] {
  const menus = queries.flatMap((query) =>
    choicesOf(replies[queryKey(query)] as Reply<ReportPage> | undefined).map((menu) => ({ ...menu, query })),
  );
  return menus.map(({ query, key, value, options }) => {
    // A choice stays when the tab changes, so a view is also asked for what only the others offer.
    const offered = menus.filter((menu) => menu.key === key).flatMap((menu) => menu.options);
    const first = [...new Set([value, ...options, ...offered])].slice(1, MAX_OPTIONS);
    return first.map((option) => ({ ...query, [key]: option }));
  });
}

/** The comparison and the gate with another arm and another metric at once. */
function combinationsOf(run: string, replies: Snapshot["replies"]): Query[] {
  const menus = choicesOf(replies[queryKey({ view: "compare", run })] as Reply<ReportPage> | undefined);
  const changesTo = (name: string): Asking[] =>
    menus
      .filter(({ key }) => key === name)
      .flatMap(({ value, options }) => options.filter((option) => option !== value).slice(0, MAX_OPTIONS))
      .map((option) => ({ [name]: option }));
  return [...changesTo("treatment"), ...changesTo("control")].flatMap((arm) =>
    changesTo("metric").flatMap((metric): Query[] => [
      { view: "compare", run, ...arm, ...metric },
      { view: "gate", run, ...arm, ...metric },
    ]),
  );
}

/** Those with evidence or a measurement here, and what they grew from. */
function related(candidates: readonly CandidateInfo[]): CandidateInfo[] {
  const ids = new Set(candidates.filter(({ findings }) => findings.length > 0).map(({ id }) => id));
  for (const id of ids) ids.add(candidates.find((one) => one.id === id)?.parent ?? id);
  return candidates.filter(({ id }) => ids.has(id));
}

/** The pages of a single file, the most wanted first, until the budget is spent. */
export async function takeSnapshot(
  view: StoreView,
  { bytes, onlyRelated, redact }: SnapshotSettings,
): Promise<Snapshot> {
  const { answer } = createAnswerer(view, { trimming: { characters: MAX_TEXT_LENGTH, images: false, redact } });
  const replies: Snapshot["replies"] = {};
  const missed = new Set<string>();
  const groups: DrillDownGroup[] = [];
  const variants: Query[][] = [];
  let left = bytes;
  let misses = 0;

  async function replyTo<Q extends Query>(query: Q): Promise<Reply<Pages[Q["view"]]>> {
    const reply = (await answer(query)) as Reply<Pages[Q["view"]]>;
    return "problem" in reply ? { ...reply, problem: redact(reply.problem) } : reply;
  }

  /** Keeps all of these replies or none, since half of a side-by-side view shows no fork. */
  function keep(entries: [Query, Reply<unknown>][]): boolean {
    const keyed = entries.map(([query, reply]) => [queryKey(query), reply] as const);
    const size = keyed.reduce(
      (sum, [key, reply]) => sum + key.length + 10 + (gzipSync(JSON.stringify(reply)).length * 4) / 3,
      0,
    );
    const fits = size <= left;
    misses = fits ? 0 : misses + 1;
    if (fits) left -= size;
    for (const [key, reply] of keyed) if (fits) replies[key] = reply;
    return fits;
  }

  async function add(queries: readonly Query[]): Promise<void> {
    const fresh = queries.filter((query) => !Object.hasOwn(replies, queryKey(query)));
    const entries: [Query, Reply<unknown>][] = [];
    if (misses < MAX_MISSES) for (const query of fresh) entries.push([query, await replyTo(query)]);
    if (entries.length > 0 && keep(entries)) {
      for (const [, reply] of entries) groups.push(...((reply as { page?: Pages["compare"] }).page?.findings ?? []));
    } else for (const query of fresh) if (query.view !== "trial") missed.add(queryKey(query));
  }

  /** Adds the pages that findings link to. Those can have links of their own, which are followed in turn. */
  async function followLinks(): Promise<void> {
    while (groups.length > 0) for (const queries of targetsOf(groups.splice(0))) await add(queries);
  }

  const overview = await replyTo({ view: "runs" });
  if ("problem" in overview) throw new InputError(overview.problem);
  const runs = overview.page.runs.map(({ name }) => name);
  keep([[{ view: "runs" }, overview]]);
  const answers = await replyTo({ view: "answers" });
  // The sentence of a run with no answer can be an error's message.
  if ("page" in answers) for (const one of answers.page.answers) one.answer = redact(one.answer);
  if (!keep([[{ view: "answers" }, answers]])) missed.add("answers");
  const lineage = await replyTo({ view: "candidates" });
  if ("page" in lineage) {
    if (onlyRelated) lineage.page = { candidates: related(lineage.page.candidates), notices: [] };
    overview.page.candidates = lineage.page.candidates.length;
    groups.push(...lineage.page.candidates.flatMap(({ findings }) => findings));
  }
  for (const run of runs) await add([{ view: "run", run }]);
  if (!keep([[{ view: "candidates" }, lineage]])) missed.add("candidates");
  for (const run of runs) {
    const queries = QUESTIONS.map((name): Query => ({ view: name, run }));
    for (const query of queries) await add([query]);
    variants.push(...variantsOf(queries, replies));
    await add([{ view: "grid", run }]);
    const running = await view.running(run).catch(() => []);
    await add([{ view: "running", run }, ...running.map(({ trial }): Query => ({ view: "trial", run, trial }))]);
  }
  await followLinks();
  for (const query of interleave(variants)) await add([query]);
  await followLinks();

  let trajectories = 0;
  let leftOut = 0;
  let bare = 0;
  for (const run of runs) {
    const stored = await view.run(run).catch(() => null);
    if (!stored) continue;
    const { rows, trialOf } = runViewOf(stored);
    const queryOf = (trial: string): Query => ({ view: "trial", run, trial });
    const wanted = rows.filter((row) => rows.length <= MAX_BARE_TRIALS || stored.traced.has(trialOf(row)));
    for (const siblings of groupBy(wanted, ({ task, model, repeat }) =>
      JSON.stringify([task, model, repeat]),
    ).values()) {
      await add(siblings.map((row) => queryOf(trialOf(row))));
    }
    for (const trial of stored.trials) {
      const isHeld = Object.hasOwn(replies, queryKey(queryOf(trial)));
      if (!stored.traced.has(trial)) bare += Number(!isHeld);
      else if (isHeld) trajectories++;
      else leftOut++;
    }
  }
  // These are spares, so none is reported as missing.
  const missedPages = missed.size;
  const combinations = interleave(runs.map((run) => combinationsOf(run, replies)));
  for (const query of combinations.slice(0, MAX_COMBINATIONS)) await add([query]);
  const dropped = [
    ...(leftOut > 0 ? [`${whole(leftOut)} of ${plural(trajectories + leftOut, "trajectory", "trajectories")}`] : []),
    ...(missedPages > 0 ? [plural(missedPages, "page of results", "pages of results")] : []),
    ...(bare > 0 ? [`the pages of ${plural(bare, "trial")} with no steps`] : []),
  ];
  const notices = [
    `In this file likely secrets and local paths are removed, each text of a step is cut to ${whole(MAX_TEXT_LENGTH)} characters, and images are dropped.`,
    ...(dropped.length > 0 ? [`Left out for size: ${dropped.join("; ")}. What findings lead to went in first.`] : []),
  ];
  overview.page.notices = [...overview.page.notices, ...notices];
  return { replies, runs, trajectories, leftOut, notices: overview.page.notices };
}
