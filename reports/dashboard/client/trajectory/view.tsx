import type { Route } from "../../routes.js";

export function TrajectoryView({ route }: { route: Route & { view: "trial" } }) {
  return <h1>{route.trial}</h1>;
}
