from pathlib import Path

RECIPE = '''\
from dataclasses import dataclass

from ice.recipe import recipe
from ice.tools import Index, ToolError, generative, tool


@dataclass
class Receipt:
    number: int


@tool
async def pay(amount: int) -> Receipt:
    """Pay."""
    with open("paid", "a") as file:
        file.write(f"{amount} ")
    await recipe.agent().complete(prompt="Write a memo.")
    return Receipt(100 // amount)


@generative
async def guess() -> int:
    """Guess a number."""


async def main():
    try:
        await pay.call(amount=0)
    except ToolError as error:
        failure = str(error)
    return [(await pay(5)).number, failure, await Index(["a", "b"])("b"), await guess()]


recipe.main(main)
'''


def test_replay_repeats_no_tool_and_a_fork_cannot_enter_one(ice):
    Path("paying.py").write_text(RECIPE)
    first = ice.json("run", "paying.py")
    again = ice.json("replay", first["run"])
    assert (again["result"], again["effects"]["executed"]) == (first["result"], 0)

    ids = {call["name"]: call["id"] for call in ice.json("show", first["run"])["calls"]}
    inside = ice("fork", first["run"], ids["complete"], "--result", '"x"')
    assert inside.returncode != 0 and "inside" in inside.stderr
    assert ice.json("fork", first["run"], ids["pay"], "--result", '{"number": 7}')["result"][0] == 7
    assert ice.json("fork", first["run"], ids["guess"], "--result", "-1")["result"][3] == -1
    assert Path("paid").read_text() == "0 5 "
