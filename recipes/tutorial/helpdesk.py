"""A shop's helpdesk: the handbook by search, and orders by an action of its own."""

import re

from ice.recipe import recipe
from ice.recipes import ACTIONS, UNKNOWN, Action, dispatch

ORDERS = {
    "1041": "shipped",
    "1042": "packed",
    "1043": "delayed",
    "1044": "cancelled",
    "1045": "delivered",
    "1046": "shipped",
    "1047": "packed",
    "1048": "delayed",
}


async def look_up(question: str) -> str:
    number = re.search(r"\d{4}", question)
    return ORDERS.get(number[0], UNKNOWN) if number else UNKNOWN


TRACKING = Action("tracking", "find the status of a customer's order", look_up)


async def helpdesk(question: str) -> str:
    return await dispatch(question, [*ACTIONS, TRACKING])


recipe.main(helpdesk)
