// %% [markdown]
// # A first comparison
//
// Did a change to the harness help? This notebook runs the old harness (the _control_) and the new one (the
// _treatment_) on the same tasks, and reads the result the way a sceptic would.

// %% Run the trials
import { compare, openNotebook, percent, plural } from "harness-lab";

const notebook = await openNotebook(import.meta.url, process, {
  description: "Did a change to the harness help?",
  flags: {
    control: { help: "the harness to beat: a name, a folder, or with --from a label", default: "baseline" },
    treatment: { help: "the changed harness", default: "check-before-finish" },
  },
});
const demo = notebook.isDemo ? { category: "bug-fix", taskName: "js-*" } : {};
const answer = await compare({ ...notebook.options, ...notebook.flags, ...demo });
const finding = notebook.finding(answer);

notebook.show(answer, "answer", "summary", "notes");
if (notebook.isDemo)
  notebook.say(
    "This demonstration uses only the bundled JavaScript bug fixes. Pass --model and --tasks for a real study.",
  );

// %% [markdown]
// ## Read the interval, not the estimate
//
// Tasks tend to differ more than harnesses do, so each is compared with itself, and the effect is the mean of those
// differences. The interval holds the effects that these trials cannot rule out. The verdict follows from it:
//
// - **better** or **worse**: it excludes zero.
// - **equivalent**: the effect is shown to lie within the margin, and so is too small to matter.
// - **inconclusive**: neither. This is a statement about the experiment, and no evidence that the change does nothing.

// %% The effect
notebook.show(answer, "effect.svg?");
const { verdict, moved, tasks } = finding;
notebook.say(
  `The verdict here is "${verdict}". Of ${plural(tasks, "task")}, ${moved.up} went up, ${moved.down} went down and ${tasks - moved.up - moved.down} did not move.`,
);

// %% [markdown]
// ## Where did it act?
//
// A mean can hide a change that fixes some tasks and breaks others. And a change that seldom comes into play cannot
// have a large effect, however good it is when it does.

// %% Tasks that moved
if (moved.largest.length > 0) notebook.show(answer, "Tasks that moved most?");
else notebook.say("No task's result moved.");
if (finding.forking) {
  const { actedPairs, siblingPairs, actedShare } = finding.forking;
  notebook.say(
    `The change altered what the model saw in ${actedPairs} of ${plural(siblingPairs, "pair")} of trials (${percent(actedShare, 0)}). In any other pair the two arms shared every reply.`,
  );
}

// %% [markdown]
// ## What did it cost?
//
// A harness that tries for longer can pass more tasks by spending more, so weigh any gain against these ratios. They
// are paired too, and 1× means no change.

// %% Resources
notebook.show(answer, "resources.svg?");

// %% [markdown]
// ## Ask a question of your own
//
// An answer carries its rows, and a stored run can be read in SQL. Edit the next cell and run the file again: the trials
// are stored, so none is bought twice.

// %% Tokens by task
const arms = [finding.control, finding.treatment];
const spent = answer.rows.filter((row) => row.tokens !== null && arms.includes(row.harness));
if (spent.length > 0) {
  notebook.chart(
    "Tokens per trial, by task",
    {
      data: { values: spent.map(({ task, harness, tokens }) => ({ task, harness, tokens })) },
      mark: { type: "point", size: 70, opacity: 0.9 },
      width: 380,
      encoding: {
        y: { field: "task", type: "nominal", sort: "-x", title: null, axis: { grid: true } },
        x: { field: "tokens", type: "quantitative", aggregate: "mean", title: "Mean tokens", axis: { format: "~s" } },
        color: { field: "harness", type: "nominal", title: null },
        shape: { field: "harness", type: "nominal", title: null },
      },
    },
    answer,
  );
} else notebook.say("These results have no token counts.");

// %% How trials ended
if (answer.run) {
  const endings = `
    SELECT harness AS "Harness", stop_reason AS "Ended by", count(*) AS "Trials", count_if(passed) AS "Passed"
    FROM trials GROUP BY ALL ORDER BY ALL`;
  notebook.table(await notebook.sql(endings, answer));
}

// %% [markdown]
// ## To reproduce this

// %%
notebook.show(answer, "provenance");
