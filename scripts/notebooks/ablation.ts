// %% [markdown]
// # An ablation study
//
// A change often bundles several components. Which of them earns its place? This notebook runs the mixtures that lie
// between two harnesses, and shares the effect out among the components in which they differ.

// %% Run the trials
import { ablate, openNotebook, percent, plural } from "harness-lab";

const notebook = await openNotebook(import.meta.url, process, {
  description: "Which part of a change helped?",
  flags: {
    control: { help: "the harness without the components", default: "baseline" },
    treatment: { help: "the harness with all of them", default: "careful" },
    components: { help: "with --from, the 0/1 columns, such as a,b,c" },
  },
});
const components = notebook.flags.components?.split(",").map((name) => name.trim());
const quick = ["js-byte-range", "js-course-grade", "js-document-access", "js-interval-merge", "js-thumbnail-crop"];
const demo = notebook.isDemo ? { taskName: quick, model: "builtin-hasty" } : {};
const answer = await ablate({ ...notebook.options, ...notebook.flags, components, ...demo });
const finding = notebook.finding(answer);

notebook.show(answer, "answer", "summary", "notes");
if (notebook.isDemo)
  notebook.say(
    "This demonstration uses a few bundled tasks, chosen to be quick. Pass --model and --tasks for a real study.",
  );

// %% [markdown]
// ## Each component's share
//
// Taking components out one at a time misleads when two of them do the same job: neither is missed, though the pair
// is. A _Shapley value_ averages what a component adds over every order of adding them, so the shares sum to the total.
// Testing several components gives luck several chances, and the verdicts are corrected for that.

// %% Shares
notebook.show(answer, "components.svg?");
notebook.say(
  finding.confounding ??
    `${plural(finding.subsets.length, "mixture")} ran on ${plural(finding.tasks, "task")}, so these are exact Shapley values.`,
);

// %% [markdown]
// ## Did each component get its chance?
//
// A share near zero has two readings: the component acted and made no difference, or these tasks never set it off.
// Only the first is a reason to remove it. Forked trials tell the two apart, since siblings share every reply until
// a component alters what the model sees.

// %% Activity
const activity = finding.components.flatMap(({ name, activity }) => (activity ? { name, ...activity } : []));
if (activity.length === 0) notebook.say("These trials were not forked, so they do not show when a component acted.");
else {
  notebook.table(
    activity.map(({ name, actedPairs, siblingPairs, actedShare }) => ({
      Component: name,
      "Pairs of trials": siblingPairs,
      "Seen in": actedPairs,
      Share: percent(actedShare, 0),
    })),
  );
  const idle = activity.filter(({ actedPairs }) => actedPairs === 0).map(({ name }) => name);
  notebook.say(
    idle.length > 0
      ? `Never set off, and so untested here: ${idle.join(", ")}.`
      : "Every component altered what the model saw.",
  );
}
const { tokensBought, tokensCounted } = finding.forking ?? {};
if (tokensBought && tokensCounted)
  notebook.say(
    `With shared replies, the study bought ${percent(tokensBought / tokensCounted, 0)} of the tokens that its trials count.`,
  );

// %% [markdown]
// ## Do they depend on each other?
//
// An _interaction_ is what two components do together beyond the sum of what each does alone. It is a difference of
// differences, so it takes more tasks to find than a share does.

// %% Interactions
if (finding.interactions.length > 0) notebook.show(answer, "interactions.svg?");
else notebook.say("No pair of components could be measured.");

// %% [markdown]
// ## What can be dropped?
//
// To drop a component, you need more than a failure to show that it helps. You need to rule out that losing it costs
// more than you can accept. Each mixture is held against the whole in that way.

// %% Mixtures
notebook.show(answer, "Subsets?");
const smallest = finding.smallestSubset?.components;
if (smallest) {
  const spare = finding.components.map(({ name }) => name).filter((name) => !smallest.includes(name));
  notebook.say(
    spare.length > 0
      ? `On tasks like these, a loss beyond the margin is ruled out for the mixture without ${spare.join(", ")}.`
      : "These trials do not show that any component can be dropped safely.",
  );
}

// %% [markdown]
// ## To reproduce this

// %%
notebook.show(answer, "provenance");
