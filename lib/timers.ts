/** The longest delay that `setTimeout` supports. Node fires a longer timer immediately. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
