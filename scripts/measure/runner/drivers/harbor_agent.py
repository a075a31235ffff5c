"""The lightest agent that Harbor can run: one model call and one `environment.exec` a step.

Harbor's own Terminus 2 needs tmux in the image and several execs a step, and its other agents install themselves into
each container. Either would measure the agent, where this measures the runner.
"""

import os

from harbor.agents.base import BaseAgent
from harbor.environments.base import BaseEnvironment
from harbor.llms.chat import Chat
from harbor.llms.lite_llm import LiteLLM
from harbor.models.agent.context import AgentContext


class ShellAgent(BaseAgent):
    @staticmethod
    def name() -> str:
        return "shell"

    def version(self) -> str:
        return "1"

    async def setup(self, environment: BaseEnvironment) -> None:
        pass

    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        chat = Chat(LiteLLM(self.model_name, api_base=os.environ["OPENAI_BASE_URL"]))
        prompt = instruction
        while (command := (await chat.chat(prompt)).content) != "DONE":
            result = await environment.exec(command)
            prompt = (result.stdout or "") + (result.stderr or "")
        context.n_input_tokens = chat.total_input_tokens
        context.n_output_tokens = chat.total_output_tokens
