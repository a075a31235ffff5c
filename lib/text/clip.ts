/** Keeps the head and the tail, and says what was dropped. A cut can split a surrogate pair, hence `toWellFormed`. */
export function clip(text: string, characters: number, advice = ""): string {
  if (text.length <= characters) return text;
  const half = Math.floor(characters / 2);
  const notice = `[... ${text.length - 2 * half} characters cut${advice && `; ${advice}`} ...]`;
  return `${text.slice(0, half)}\n${notice}\n${text.slice(text.length - half)}`.toWellFormed();
}
