import { useEffect, useState } from "preact/hooks";

const KEY = "harness-lab-theme";
const DARK = "(prefers-color-scheme: dark)";
type Theme = "light" | "dark";

const listeners = new Set<() => void>();

function systemTheme(): Theme {
  return matchMedia(DARK).matches ? "dark" : "light";
}

function currentTheme(): Theme {
  const chosen = document.documentElement.dataset.theme;
  return chosen === "dark" || chosen === "light" ? chosen : systemTheme();
}

/** A browser may refuse storage to a file, and the choice then lasts as long as the page. */
function withStorage<T>(use: (storage: Storage) => T): T | null {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function restoreTheme(): void {
  document.documentElement.dataset.theme = withStorage((storage) => storage.getItem(KEY)) ?? "";
}

/** Swapping back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const next = currentTheme() === "dark" ? "light" : "dark";
  const chosen = next === systemTheme() ? "" : next;
  document.documentElement.dataset.theme = chosen;
  withStorage((storage) => storage.setItem(KEY, chosen));
  for (const listener of listeners) listener();
}

export function useTheme(): Theme {
  const [theme, setTheme] = useState(currentTheme);
  useEffect(() => {
    const update = () => setTheme(currentTheme());
    const system = matchMedia(DARK);
    listeners.add(update);
    system.addEventListener("change", update);
    return () => {
      listeners.delete(update);
      system.removeEventListener("change", update);
    };
  }, []);
  return theme;
}
