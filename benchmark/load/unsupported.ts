/** A valid task asks for what cannot be honoured. Running without it would give a wrong score, so the task is skipped. */
export class Refusal extends Error {
  override readonly name = "Refusal";

  constructor(needs: readonly string[]) {
    super(`it needs ${[...new Set(needs)].join(" and ")}, which harness-lab cannot provide`);
  }
}
