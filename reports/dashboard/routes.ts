/** The analyses of a run. Each is shown as its command's report. */
export const QUESTIONS = ["leaderboard", "compare", "attribution", "gate", "transfer", "patterns"] as const;
export type QuestionView = (typeof QUESTIONS)[number];

/** What is left out takes the run's own setting, or else a default. */
export interface Asking {
  control?: string;
  treatment?: string;
  /** For `transfer`, the source model. */
  model?: string;
  metric?: string;
  scope?: string;
}

/** Options of a menu that are not the name of an arm or a model. */
export const EVERY_OTHER = "(every other)";
export const EVERY_ONE = "(all)";
export const ACROSS_MODELS = "(across models)";

/** Names a page's data. The server, the single file and the browser all use these, so it imports nothing. */
export type Query =
  | { view: "runs" }
  | { view: "candidates" }
  | { view: "answers" }
  | { view: "run"; run: string }
  | { view: "running"; run: string }
  | { view: "grid"; run: string }
  | ({ view: QuestionView; run: string } & Asking)
  | { view: "trial"; run: string; trial: string };

/** A place in the dashboard: a query, and what the page does with its data. It is all in the link's fragment. */
export type Route = Query & {
  /** With `trial`: the trial to show beside it. */
  beside?: string;
  /** With `trial`: the step to open at. By default the fork, or the top. */
  step?: string;
  /** With `candidates`: the one that is open. */
  candidate?: string;
  search?: string;
  /** The settings that the page filled in and the user did not choose, with commas between. */
  defaults?: string;
  /** A page's own filters and order. */
  [filter: string]: string | undefined;
};

const QUERY_KEYS = ["view", "run", "trial", "control", "treatment", "model", "metric", "scope"];

function encode(fields: [string, string | undefined][]): string {
  return new URLSearchParams(
    fields.flatMap(([key, value]): [string, string][] => (value ? [[key, value]] : [])),
  ).toString();
}

/** The same query always gives the same key. The server answers at `/api?KEY`. */
export function queryKey(query: Query): string {
  return encode(QUERY_KEYS.map((key) => [key, (query as Route)[key]]));
}

export function linkTo(route: Route): string {
  return `#${encode(Object.entries(route))}`;
}

/** Whether the route makes sense is for whoever answers its query to say. */
export function routeOf(fragment: string): Route {
  return { view: "runs", ...Object.fromEntries(new URLSearchParams(fragment.replace(/^#/, ""))) } as Route;
}
