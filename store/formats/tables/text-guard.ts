/** Spreadsheets run a cell that starts with one of these signs, and our reader trims padding. */
function needsGuard(text: string): boolean {
  const bare = text.replace(/^'+/, "");
  return /^[=+\-@]/.test(bare) || bare !== bare.trim();
}

/** A leading apostrophe keeps a CSV cell as text. */
export function guardText(text: string): string {
  return needsGuard(text) ? `'${text}` : text;
}

/** The inverse of `guardText`. An unguarded cell loses its padding. */
export function unguardText(cell: string): string {
  return cell.startsWith("'") && needsGuard(cell) ? cell.slice(1) : cell.trim();
}
