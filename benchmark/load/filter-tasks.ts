import { InputError, suggest } from "../../lib/errors.js";
import { globMatcher } from "../../lib/glob.js";

export interface TaskFilter {
  /** Globs. A task must match one, if there are any, and none of those that start with !. */
  taskName?: readonly string[];
  category?: readonly string[];
}

interface Filterable {
  name: string;
  category(): string | null;
}

function byName<Item extends Filterable>(items: readonly Item[], globs: readonly string[]): Item[] {
  const matching = (glob: string): Item[] => {
    const bare = glob.replace(/^!/, "");
    const matches = globMatcher(bare || "!", { dot: true });
    const found = items.filter(({ name }) => name === bare || matches(name));
    if (found.length > 0) return found;
    const names = items.map(({ name }) => name);
    throw new InputError(`--task-name "${glob}" matches no task. ${suggest(bare.replace(/[*?]/g, ""), names)}`);
  };
  const wanted = globs.filter((glob) => !glob.startsWith("!"));
  const included = new Set(wanted.length > 0 ? wanted.flatMap(matching) : items);
  const excepted = new Set(globs.filter((glob) => glob.startsWith("!")).flatMap(matching));
  const left = items.filter((item) => included.has(item) && !excepted.has(item));
  if (left.length === 0) throw new InputError(`--task-name ${globs.join(" ")} leaves no task.`);
  return left;
}

/** Each filter must match something, so that a typo never silently shrinks a run. */
export function filterTasks<Item extends Filterable>(items: readonly Item[], filter: TaskFilter): Item[] {
  const { taskName = [], category = [] } = filter;
  const named = byName(items, taskName);
  if (category.length === 0) return named;
  const categories = named.map((item) => item.category()?.toLowerCase());
  const known = new Set(categories.filter((one) => one !== undefined));
  const unknown = category.find((one) => !known.has(one.toLowerCase()));
  if (unknown !== undefined) {
    const among = taskName.length > 0 ? " that --task-name selects" : "";
    const hint = known.size > 0 ? suggest(unknown, known) : "None has a category.";
    throw new InputError(`--category "${unknown}" matches no task${among}. ${hint}`);
  }
  return named.filter((_, index) => category.some((one) => one.toLowerCase() === categories[index]));
}
