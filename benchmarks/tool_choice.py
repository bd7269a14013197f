"""How often a model with no tool calls of its own picks the right one of five tools, or none.

The requests are model-written and model-labelled, and none is among the tools' examples.

    python benchmarks/tool_choice.py --model local:HuggingFaceTB/SmolLM2-360M-Instruct
"""

import json
from pathlib import Path

from ice.recipe import recipe
from ice.tools import Index, tool
from ice.tools._choosing import ToolUse, choose_tool

TOOLS = {
    "get_weather": (
        "Return the current weather in a city.",
        ["What's the weather in Paris?", "will it rain tomorrow", "How cold is Oslo tonight?"],
    ),
    "send_email": (
        "Send an email to someone.",
        ["Email Bob that I'm late.", "ask hr for my payslip", "Tell Ana the parcel has arrived."],
    ),
    "set_timer": (
        "Start a timer for a number of seconds.",
        ["Set a timer for 3 minutes.", "remind me in 15 mins", "Time my run for 40 minutes."],
    ),
    "convert_currency": (
        "Convert an amount of money from one currency to another.",
        ["Convert 10 dollars to euros.", "30 gbp in chf", "How much is 800 baht in lira?"],
    ),
    "search_files": (
        "Search the user's files by name or contents.",
        ["Find the file about insurance.", "where is my thesis", "Open last year's receipts."],
    ),
}


def make_tools(with_examples: bool) -> dict:
    def stand_in(text: str) -> None: ...

    return {
        name: tool(stand_in, name=name, description=about, examples=examples * with_examples)
        for name, (about, examples) in TOOLS.items()
    }


async def tool_choice(examples: bool = True) -> str:
    """Count right choices, with three examples for each tool or with descriptions alone."""
    lines = (Path(__file__).parent / "data/tool_requests.jsonl").read_text().splitlines()
    rows = [(row["question"], row["answer"]) for row in map(json.loads, lines)]
    needing = [(request, name) for request, name in rows if name != "answer"]
    tools, agent = make_tools(examples), recipe.agent()
    right = {True: 0, False: 0}
    for request, name in rows:
        right[name in tools] += await choose_tool(agent, request, tools) == (
            name if name in tools else None
        )
    stops = [
        await choose_tool(agent, request, tools, [ToolUse(name, {}, '"done"')])
        for request, name in needing[:5]
    ]
    index = Index(tools.values(), limit=1)
    nearest = sum([await index(request) == [tools[name]] for request, name in needing])
    return (
        f"right tool {right[True]}/{len(needing)},"
        f" no tool {right[False]}/{len(rows) - len(needing)},"
        f" then stops {stops.count(None)}/{len(stops)}, index {nearest}/{len(needing)}"
    )


recipe.main(tool_choice)
