"""Sort a message with an index, and have a generative function write a ticket if one is needed."""

from dataclasses import dataclass
from typing import Literal

from ice.recipe import recipe
from ice.tools import Index, generative


@dataclass
class Ticket:
    title: str
    area: Literal["billing", "login", "delivery", "other"]
    urgent: bool


@generative
async def write_ticket(message: str) -> Ticket:
    """Write a support ticket for a customer's message."""


intent = Index(
    {
        "problem": ["Something is broken.", "I was charged twice.", "My order never came."],
        "thanks": ["Thank you, it works now.", "Great service!"],
    },
    limit=1,
)


async def triage(message: str = "I cannot sign in, and I get an error.") -> Ticket | None:
    """Return a ticket, unless the message is only thanks."""
    return await write_ticket(message) if await intent(message) == ["problem"] else None


recipe.main(triage)
