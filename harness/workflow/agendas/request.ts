import { criteriaOf, makeItem } from "../item.js";
import type { Agenda } from "../parts.js";

const ID = "R1";

/** The agenda of a workflow that names none: the request is the only item. */
export const requestAgenda: Agenda = {
  roles: [],
  doer: "worker",
  afterFailure: "hold",
  async next(desk) {
    const { closed, briefs } = desk.progress();
    if (closed.length > 0) return { ending: "done", why: "The request is done." };
    const stated = Object.values(briefs).flatMap(({ criteria }) => criteria);
    const criteria = criteriaOf(ID, stated.length > 0 ? stated : ["All that the request asks for is done."]);
    const title = (desk.prompt.trim().split("\n")[0] ?? "")
      .replace(/^#+\s*/, "")
      .slice(0, 72)
      .toWellFormed();
    return makeItem({ id: ID, title, objective: desk.prompt, criteria });
  },
  // With no brief, this is a lone agent's first message to the letter, so the two fork.
  brief: (item, desk) =>
    [item.objective, ...Object.values(desk.progress().briefs).flatMap(({ text }) => text || [])].join("\n\n"),
};
