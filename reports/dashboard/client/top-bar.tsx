import { linkTo, type Route } from "../routes.js";
import { CopyButton } from "./controls.js";
import { isSnapshot } from "./data.js";
import { showHelp } from "./shortcuts.js";
import { toggleTheme } from "./theme.js";

export function TopBar({ route }: { route: Route }) {
  const inCandidates = route.view === "candidates";
  return (
    <header class="top-bar">
      <a class="brand" href={linkTo({ view: "runs" })} aria-label="harness-lab">
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <path d="M2 12h6c5 0 4-7 14-7M8 12c5 0 4 7 14 7" />
        </svg>
        <span>harness-lab</span>
      </a>
      <nav aria-label="Store">
        <a href={linkTo({ view: "runs" })} aria-current={!inCandidates}>
          Runs
        </a>
        <a href={linkTo({ view: "candidates" })} aria-current={inCandidates}>
          Candidates
        </a>
      </nav>
      {isSnapshot && (
        <span class="badge wide-only" title="A single file. It does not follow the store.">
          snapshot
        </span>
      )}
      <div class="top-actions">
        <CopyButton label="Copy link" text={() => location.href} />
        <button type="button" onClick={toggleTheme} aria-label="Switch light and dark" title="Switch light and dark">
          <svg viewBox="0 0 24 24" aria-hidden="true">
            <circle cx="12" cy="12" r="9" />
            <path d="M12 3a9 9 0 0 1 0 18z" fill="currentColor" />
          </svg>
        </button>
        <button type="button" class="wide-only" onClick={showHelp} aria-label="Keyboard help" title="Keyboard help">
          <kbd>?</kbd>
        </button>
      </div>
    </header>
  );
}
