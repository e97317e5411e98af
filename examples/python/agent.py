"""A support agent that knows nothing of Retake. It needs only the standard library."""

import json
import os
import sys
import urllib.error
import urllib.request
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

MAX_MODEL_CALLS = 10


def look_up_order(order_id: str) -> str:
    """Returns the status of an order."""
    return f"Order {order_id} ships on Friday."


def send_email(to: str, text: str) -> str:
    """Sends an email to a customer."""
    with open("outbox.txt", "a", encoding="utf-8") as outbox:
        print(f"{to}: {text}", file=outbox)
    return "Sent."


TOOLS: dict[str, Callable[..., str]] = {tool.__name__: tool for tool in (look_up_order, send_email)}


def describe(tool: Callable[..., str]) -> Json:
    properties = {name: {"type": "string"} for name in tool.__annotations__ if name != "return"}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {
        "type": "function",
        "function": {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters},
    }


def ask_model(messages: list[Json]) -> Json:
    body = {
        "model": os.environ.get("OPENAI_MODEL", "gpt-4o-mini"),
        "messages": messages,
        "tools": [describe(tool) for tool in TOOLS.values()],
    }
    # Reading this variable is all that Retake needs from a program.
    base_url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
    request = urllib.request.Request(
        base_url.rstrip("/") + "/chat/completions",
        data=json.dumps(body).encode(),
        headers={
            "Content-Type": "application/json",
            "Authorization": "Bearer " + os.environ.get("OPENAI_API_KEY", ""),
        },
    )
    try:
        with urllib.request.urlopen(request) as response:
            message: Json = json.load(response)["choices"][0]["message"]
    except urllib.error.HTTPError as error:
        sys.exit(f"The model request failed with {error.code}: {error.read().decode()}")
    return message


def answer(task: str) -> str:
    messages: list[Json] = [{"role": "user", "content": task}]
    for _ in range(MAX_MODEL_CALLS):
        reply = ask_model(messages)
        if not reply.get("tool_calls"):
            return str(reply["content"])
        messages.append(reply)
        for call in reply["tool_calls"]:
            function = call["function"]
            result = TOOLS[function["name"]](**json.loads(function["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    sys.exit(f"There is no answer after {MAX_MODEL_CALLS} model calls. Try a simpler task.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python3 agent.py TASK")
    print(answer(sys.argv[1]))
