"""A coding agent with one tool. The SDK finds the gateway in OPENAI_BASE_URL and OPENAI_API_KEY."""

import json
import os
import subprocess
from pathlib import Path

from openai import OpenAI

BASH = {
    "type": "function",
    "name": "bash",
    "description": "Run a command in the repository.",
    "parameters": {
        "type": "object",
        "properties": {"command": {"type": "string"}},
        "required": ["command"],
        "additionalProperties": False,
    },
    "strict": True,
}


def bash(command: str) -> str:
    try:
        ran = subprocess.run(["bash", "-c", command], capture_output=True, text=True, errors="replace", timeout=120)
    except subprocess.TimeoutExpired:
        return "The command timed out."
    return f"{(ran.stdout + ran.stderr)[-10_000:]}\nExit code: {ran.returncode}"


client = OpenAI()
instructions = Path(__file__).with_name("prompt.md").read_text()
history = [{"role": "user", "content": Path(os.environ["PROMPT_FILE"]).read_text()}]

while True:
    response = client.responses.create(model=os.environ["MODEL"], instructions=instructions, input=history, tools=[BASH])
    history += response.output
    calls = [item for item in response.output if item.type == "function_call"]
    if not calls:
        print(response.output_text)
        break
    for call in calls:
        output = bash(json.loads(call.arguments)["command"])
        history.append({"type": "function_call_output", "call_id": call.call_id, "output": output})
