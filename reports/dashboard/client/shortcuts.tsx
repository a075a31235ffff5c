import { useEffect } from "preact/hooks";

const KEYS: [keys: string[], does: string][] = [
  [["/"], "Search this page"],
  [["1", "…", "7"], "Open a view of the run"],
  [["←", "↑", "↓", "→"], "Move in the grid"],
  [["Home", "End"], "First or last trial of the task"],
  [["PgUp", "PgDn"], "Ten tasks up or down"],
  [["Enter"], "Open the trajectory"],
  [["j", "k"], "Next or previous step of a trajectory"],
  [["f"], "Go to the fork"],
  [["Esc"], "Leave the search box, or close this"],
  [["?"], "Show these keys"],
];

export function showHelp(): void {
  document.querySelector<HTMLDialogElement>("#help")?.showModal();
}

function press(event: KeyboardEvent): void {
  const { key, target } = event;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!(target instanceof HTMLElement) || target.closest("dialog")) return;
  if (target.matches("input:not([type=checkbox]), select, textarea")) {
    if (key !== "Escape") return;
    target.blur();
  } else if (key === "/") {
    const box = document.querySelector<HTMLInputElement>("input[type=search]");
    if (!box) return;
    box.focus();
    box.select();
  } else if (key === "?") showHelp();
  else if (/^[1-9]$/.test(key)) document.querySelector<HTMLElement>(`[aria-keyshortcuts="${key}"]`)?.click();
  else return;
  event.preventDefault();
}

export function Shortcuts() {
  useEffect(() => {
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
  return (
    <dialog id="help" class="help" aria-labelledby="help-title">
      <header>
        <h2 id="help-title">Keyboard</h2>
        <button type="button" onClick={(event) => event.currentTarget.closest("dialog")?.close()}>
          Close
        </button>
      </header>
      <dl>
        {KEYS.map(([keys, does]) => (
          <div key={does}>
            <dt>{keys.map((key) => (key === "…" ? key : <kbd key={key}>{key}</kbd>))}</dt>
            <dd>{does}</dd>
          </div>
        ))}
      </dl>
    </dialog>
  );
}
