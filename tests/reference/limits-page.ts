import { type Limit, shownLimit } from "../../lib/input/limits.js";
import { exportNamed } from "./doc-comments.js";
import { code, described, page, table } from "./markdown.js";

export function limitsPage(): string {
  const { comment, members } = exportNamed("lib/input/limits.ts", "LIMITS");
  const rows = members.map((one) => [code(one.name), shownLimit(one.name as Limit), described(one.name, one.comment)]);
  return page("Limits on input", comment, table(["Name", "Limit", "Applies to"], rows));
}
