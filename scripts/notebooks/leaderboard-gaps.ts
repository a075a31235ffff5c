// %% [markdown]
// # Which leaderboard gaps are real?
//
// A leaderboard puts every entry in order, whether or not the trials can tell them apart. This notebook asks of each
// gap whether another sample of such tasks could have closed it.

// %% Read or run the trials
import { leaderboard, openNotebook, plural } from "harness-lab";

const notebook = await openNotebook(import.meta.url, process, {
  description: "Which gaps in a table or in Harbor jobs are real? With no --from, it ranks a run of its own.",
  severalSources: true,
  flags: {
    harnesses: {
      help: "with no --from, those to run",
      default: "baseline,check-before-finish,text-protocol",
    },
  },
});
const harness = notebook.flags.harnesses.split(",").map((name) => name.trim());
const demo = notebook.isDemo ? { category: "bug-fix", taskName: "js-*" } : {};
const answer = await leaderboard({ ...notebook.options, from: notebook.sources, harness, ...demo });
const { standings, neighbours, fromLeader, pairs } = notebook.finding(answer);

notebook.show(answer, "answer", "summary", "notes");
if (notebook.isDemo) {
  notebook.say(
    "This demonstration ranks shipped harnesses on the bundled JavaScript bug fixes. builtin cannot speak the text protocol, so that arm is a known loser. Pass --from with a table or Harbor jobs for a real leaderboard.",
  );
}

// %% [markdown]
// ## Is the leader ahead?
//
// Whether two entries' own intervals overlap is the wrong test. They ran the same tasks, and a hard task is hard for
// both, so each gap is measured task by task. Repeats steady a task's result, but do not count as more tasks.

// %% The leader
notebook.show(answer, "leader.svg?");
const rivals = fromLeader.filter((gap) => !gap.real).map((gap) => gap.lower);
notebook.say(
  rivals.length === 0
    ? pairs === 0
      ? "Fewer than two entries have enough graded trials to be ranked."
      : "The first entry is shown to be ahead of every other that is ranked."
    : `The first entry is not shown to be ahead of ${plural(rivals.length, "other")}: ${rivals.slice(0, 10).join("; ")}${rivals.length > 10 ? "; and more" : ""}.`,
);

// %% [markdown]
// ## Many pairs give luck many chances
//
// A 95% interval misses up to one time in twenty. Among many pairs some will look different by chance, and the eye
// picks just those. A gap is called _real_ here only if it survives Holm's correction over all pairs. One that is not
// called real may still exist: these trials do not show it.

// %% Neighbours
const alone = neighbours.filter((gap) => gap.standsAlone).length;
const real = neighbours.filter((gap) => gap.real).length;
notebook.say(
  `${plural(standings.length, "entry", "entries")} make ${plural(pairs, "pair")}. Gaps between neighbours: ${neighbours.length}. Those that would pass if tested alone: ${alone}. After the correction: ${real}.`,
);

// %% [markdown]
// ## Read ranks as ranges
//
// Each line spans the ranks that an entry could hold, given the entries that it cannot be told from.

// %% Rank ranges
const MAX_DRAWN = 40;
const rankOf = new Map(standings.map(({ harness, rank }) => [harness, rank]));
const ranges = standings.slice(0, MAX_DRAWN).map(({ harness, rank, tiedWith }) => {
  const above = tiedWith.filter((other) => (rankOf.get(other) ?? rank) < rank).length;
  return { entry: harness, rank, best: rank - above, worst: rank + tiedWith.length - above };
});
const rank = {
  type: "quantitative" as const,
  scale: { domain: [1, Math.max(2, standings.length)], nice: false, padding: 4 },
};
notebook.chart(`Plausible ranks${standings.length > MAX_DRAWN ? ` of the first ${MAX_DRAWN} entries` : ""}`, {
  data: { values: ranges },
  width: 360,
  encoding: { y: { field: "entry", type: "nominal", sort: null, title: null } },
  layer: [
    {
      mark: { type: "rule", strokeWidth: 2, opacity: 0.5 },
      encoding: {
        x: {
          ...rank,
          field: "best",
          title: "Rank",
          axis: { tickMinStep: 1, format: "d", labelExpr: "datum.value < 1 ? '' : datum.label" },
        },
        x2: { field: "worst" },
      },
    },
    { mark: { type: "circle", size: 70, opacity: 1 }, encoding: { x: { ...rank, field: "rank" } } },
  ],
});

// %% [markdown]
// ## The whole table
//
// A real gap says that two entries differ, not why. Unless they ran under one experiment, they may also differ in
// limits, hardware and how many attempts their authors made before submitting.

// %% Standings
notebook.show(answer, "Leaderboard?");

// %% [markdown]
// ## To reproduce this

// %%
notebook.show(answer, "provenance");
