"""The runner benchmark's workload as an Inspect task."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import sandbox


@scorer(metrics=[accuracy()])
def ledger_length(count: str) -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        result = await sandbox().exec(["bash", "-c", count])
        return Score(value=CORRECT if result.stdout.strip() == target.text else INCORRECT)

    return score


@task
def ledger(instruction: str, count: str, trials: int, commands: int) -> Task:
    return Task(
        dataset=[Sample(input=instruction, target=str(commands)) for _ in range(trials)],
        solver=[use_tools(bash()), generate()],
        scorer=ledger_length(count),
        sandbox=("docker", "compose.yaml"),
    )
