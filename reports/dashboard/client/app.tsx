import { useRoute } from "./route.js";
import { TrajectoryView } from "./trajectory/view.js";

export function App() {
  const route = useRoute();
  return <main>{route.view === "trial" && <TrajectoryView route={route} />}</main>;
}
