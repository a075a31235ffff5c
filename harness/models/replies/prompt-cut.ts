/** One message of a prompt, as far as its size goes. */
export interface PromptEntry {
  /** Equal for equal messages. */
  id: string;
  isFromUser: boolean;
  text: string;
  /** The most tokens that its reasoning can take. A chat template may drop that from a later prompt. */
  reasoningTokens: number;
}

/** No tokenizer needs fewer tokens than this, so a lower count means that text is missing. */
function fewestTokens(entries: readonly PromptEntry[]): number {
  return entries.reduce((sum, { text }) => sum + 0.75 * (text.match(/\S+/g)?.length ?? 0), 0);
}

/** Templates drop the last step's reasoning, or at a new message from the user all of it. */
function droppableTokens(earlier: readonly PromptEntry[], added: readonly PromptEntry[]): number {
  const sizes = earlier.map(({ reasoningTokens }) => reasoningTokens).filter(Boolean);
  return added.some(({ isFromUser }) => isFromUser) ? sizes.reduce((sum, size) => sum + size, 0) : (sizes.at(-1) ?? 0);
}

/**
 * Ollama cuts a prompt that is too long, and says nothing. The function that this returns takes each prompt of a trial
 * with the server's count of it, and tells whether it was cut.
 */
export function watchForCutPrompts(
  contextWindow: () => number | undefined,
): (entries: readonly PromptEntry[], counted: number) => boolean {
  let previous = { entries: [] as readonly PromptEntry[], counted: 0 };
  return (entries, counted) => {
    const earlier = previous.entries;
    // Compaction and a change of role also shrink a prompt, but neither extends the same history.
    const extendsPrevious = earlier.length < entries.length && earlier.every(({ id }, at) => id === entries[at]?.id);
    const added = entries.slice(earlier.length);
    const expected = extendsPrevious ? previous.counted + fewestTokens(added) - droppableTokens(earlier, added) : 0;
    const isCut = counted < Math.max(expected, fewestTokens(entries)) || counted >= (contextWindow() ?? Infinity);
    if (!isCut) previous = { entries, counted };
    return isCut;
  };
}
