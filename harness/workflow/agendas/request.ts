import { criteriaOf, makeItem } from "../items/item.js";
import type { Closed } from "../items/progress.js";
import type { Agenda, WorkflowContext } from "../parts.js";
import { notesOf } from "../roles/drafting.js";

const ID = "R1";

function whyDone({ files }: Closed, { components }: WorkflowContext): string {
  const isChecked = Object.keys(components).some((key) => key.startsWith("checks."));
  const verdict = isChecked ? "The request is done." : "The worker has stopped, and no check has judged its work.";
  return files.length > 0 ? verdict : `${verdict} No file was changed.`;
}

/** The agenda of a workflow that names none: the request is the only item. */
export const requestAgenda: Agenda = {
  roles: [],
  doer: "worker",
  afterFailure: "hold",
  async next(context) {
    const { closed, briefs } = context.progress();
    if (closed[0]) return { ending: "done", why: whyDone(closed[0], context) };
    const stated = Object.values(briefs).flatMap(({ criteria }) => criteria);
    const criteria = criteriaOf(ID, stated.length > 0 ? stated : ["All that the request asks for is done."]);
    const title = (context.prompt.trim().split("\n")[0] ?? "")
      .replace(/^#+\s*/, "")
      .slice(0, 72)
      .toWellFormed();
    return makeItem({
      id: ID,
      title,
      objective: [context.prompt, ...notesOf(context.progress())].join("\n\n"),
      criteria,
    });
  },
  // With no briefs, this equals a single agent's first message, so the two trials can share their model calls.
  brief: (item, context) =>
    [
      item.objective,
      ...Object.values(context.progress().briefs)
        .map(({ text }) => text)
        .filter(Boolean),
    ].join("\n\n"),
};
