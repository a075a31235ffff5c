// %% [markdown]
// # A cross-model sweep
//
// A harness change is usually tuned on one model, the _source_. It may fix a weakness that only that model has, and
// get in the way of another. This notebook repeats one comparison on several models.

// %% Run the trials
import { InputError, openNotebook, plural, sweep } from "harness-lab";

const notebook = await openNotebook(import.meta.url, process, {
  description: "Does a change hold on other models? Name each with --model, or a table of several with --from.",
  flags: {
    control: { help: "the harness to beat: a name, a folder, or with --from a label", default: "baseline" },
    treatment: { help: "the changed harness", default: "careful" },
    sourceModel: { help: "the model that the change was tuned on (default: the first --model)" },
  },
});
const { options, flags } = notebook;
const offline = options.from === undefined && options.model.every((name) => name === "builtin");
const model = offline ? ["builtin", "builtin-hasty", "builtin-4k"] : options.model;
const sourceModel = flags.sourceModel ?? model[0];
if (sourceModel === undefined) throw new InputError("Name the model that the change was tuned on with --source-model.");
const quick = ["js-byte-range", "js-interval-merge", "js-pager-window", "js-thumbnail-crop", "js-upload-quota"];
const demo = notebook.isDemo ? { taskName: quick } : {};
const answer = await sweep({ ...options, ...flags, model, sourceModel, ...demo });
const finding = notebook.finding(answer);

notebook.show(answer, "answer", "summary", "notes");
if (offline) {
  notebook.say(
    "No language model ran here. The models are one offline repairer with three settings, which shows the method and says nothing about language models. Pass --model twice or more for a real sweep.",
  );
}

// %% [markdown]
// ## Levels are not effects
//
// Down a column, the grid compares models. The sweep's question is along each row: what the change does to a model,
// whatever that model's own level. A model that already passes nearly everything has little room to gain.

// %% The grid
notebook.show(answer, "matrix.svg?");

// %% [markdown]
// ## The effect on each model
//
// "Significant on one model and not on another" does not show that the two differ, since one interval may just be
// wider. The sweep tests that gap itself, task by task.

// %% Effects
notebook.show(answer, "models.svg?");
const gap = finding.sourceMinusUnseen;
if (gap) {
  const shown = gap.low > 0 || gap.high < 0;
  notebook.say(
    `Over ${plural(gap.tasks, "task")}, the effect on ${sourceModel} is ${shown ? "" : "not "}shown to differ from the mean effect on the other models.`,
  );
}

// %% [markdown]
// ## The classification

// %% What it means
const MEANINGS = {
  GENERAL: "Better on the source, and on the other models taken together.",
  MODEL_SPECIFIC: "Better on the source, and shown to gain less on the others.",
  NEGATIVE_TRANSFER: "Worse on a model that it was not tuned on.",
  NO_EFFECT: "Within the margin on every model.",
  INCONCLUSIVE: "The trials show none of the above.",
};
notebook.table(
  Object.entries(MEANINGS).map(([name, meaning]) => ({
    Class: name,
    Meaning: meaning,
    "This sweep": name === finding.classification ? "←" : "",
  })),
);

// %% [markdown]
// ## Why might models differ?
//
// Look at how their trials end. A change can only help with a way of failing that the model has: compaction does
// nothing for a model that never fills its context.

// %% How trials ended
const arms = [finding.control, finding.treatment];
const ended = answer.rows.filter((row) => row.passed !== null && arms.includes(row.harness));
if (ended.some((row) => row.stopReason !== null)) {
  const values = ended.map(({ model, harness, passed, stopReason }) => ({
    arm: `${model}: ${harness}`,
    ending: passed ? "passed" : `failed (${stopReason ?? "unknown"})`,
  }));
  const domain = [...new Set(["passed", ...values.map(({ ending }) => ending)])];
  const range = ["#1f9d74", "#dd5c3c", "#a8775a", "#d15f9c", "#757c86", "#9a6bd6", "#7f9426"];
  notebook.chart("How trials ended", {
    data: { values },
    mark: "bar",
    width: 360,
    encoding: {
      y: { field: "arm", type: "nominal", title: null },
      x: { aggregate: "count", stack: "normalize", title: "Share of graded trials" },
      color: { field: "ending", type: "nominal", scale: { domain, range }, title: null },
      order: { field: "ending", sort: "descending" },
    },
  });
} else notebook.say("These results do not record why trials ended.");

// %% [markdown]
// ## To reproduce this

// %%
notebook.show(answer, "provenance");
