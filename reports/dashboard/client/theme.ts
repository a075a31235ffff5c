import { useLayoutEffect, useState } from "preact/hooks";

const KEY = "harness-lab-theme";
type Theme = "light" | "dark";

function systemTheme(): Theme {
  return matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
}

/** A browser may refuse storage to a file, and the choice then lasts as long as the page. */
function withStorage<T>(use: (storage: Storage) => T): T | null {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** Gives a function that swaps light and dark. Swapping back to the system's theme follows the system again. */
export function useThemeToggle(): () => void {
  const [chosen, setChosen] = useState(() => withStorage((storage) => storage.getItem(KEY)));
  useLayoutEffect(() => {
    if (chosen) document.documentElement.dataset.theme = chosen;
    else delete document.documentElement.dataset.theme;
    withStorage((storage) => (chosen ? storage.setItem(KEY, chosen) : storage.removeItem(KEY)));
  }, [chosen]);
  return () => {
    const next = (chosen ?? systemTheme()) === "dark" ? "light" : "dark";
    setChosen(next === systemTheme() ? null : next);
  };
}
