"""Add a tool to the actions that `dispatch` chooses among."""

from ice.recipe import recipe
from ice.recipes import ACTIONS, dispatch
from ice.tools import tool

SHELVES = {"bolts": 412, "hinges": 37, "washers": 0}


@tool(examples=["How many nails are in stock?", "do we have any screws left", "Check our rivets."])
def stock(item: str) -> int | None:
    """Look up how many of an item are in our warehouse.

    Args:
        item: The item's name, in the plural.
    """
    return SHELVES.get(item.lower())


async def answer(question: str = "How many hinges do we have in stock?") -> str:
    """Answer from the warehouse, or by search, computation or reasoning."""
    return await dispatch(question, [*ACTIONS, stock])


recipe.main(answer)
