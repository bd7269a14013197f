"""Let an answer through only if a passage bears it out."""

import re
from collections.abc import Sequence
from typing import Literal

from ice.recipes.answers import Answer
from ice.recipes.citations import as_typed, cited
from ice.search import Hit
from ice.tools import generative
from ice.trace import notice

# No language spells these its own way, so one that is in no passage was made up.
FLAG = r"(?<![\w-])--[A-Za-z][\w-]+"
SETTING = r"\b[A-Za-z]\w*_\w+"
NAMES_IN_A_FACT = re.compile(f"{FLAG}|{SETTING}", re.ASCII)
# An explanation's code may name variables as it likes, so there a setting is a keyword argument.
NAMES_IN_AN_EXPLANATION = re.compile(f"{FLAG}|{SETTING}(?==)", re.ASCII)

FERRY = "Ferry: It sails on weekdays only. The crossing takes 40 minutes."
LOANS = "Library > Loans: Members may borrow six books for three weeks. Ask at the desk about lost cards."
BRIDGE = (
    "Tay Bridge: The North British Railway opened it in 1878. It fell in a storm the next year."
)

# fmt: off
EXAMPLES = [
    ({"passage": passage, "question": question, "answer": answer}, verdict)
    for passage, question, answer, verdict in [
        (FERRY, "Does the ferry run on Sundays?", "no", "stated"),
        (FERRY, "can i take my bike on the ferry", "yes", "guessed"),
        (LOANS, "how long can i keep a book", "3 weeks", "stated"),
        (LOANS, "How do I renew a loan?", "Ask at the desk, and they will renew it for you.", "guessed"),
        (BRIDGE, "Warum stürzte die Brücke ein?", "Wegen eines Sturms.", "stated"),
        (BRIDGE, "How much did the bridge cost?", "about £300,000", "guessed"),
        (LOANS, "I already have two books out. Can I take another?", "yes", "stated"),
    ]
]
# fmt: on


@generative(context=False, examples=EXAMPLES)
async def basis(passage: Hit, question: str, answer: str) -> Literal["stated", "guessed"]:
    """Someone answered a question from a passage. Is their answer stated or clearly implied there, in any words or language, or did they guess?"""


async def grounded(
    question: str, answer: str, passages: Sequence[Hit], names: re.Pattern[str]
) -> Answer | None:
    """Return the answer with its sources, unless it has none, or has `names` that it made up."""
    given = as_typed(" ".join([question, *(f"{hit.title} {hit.text}" for hit in passages)]))
    for name in names.findall(answer):
        if not re.search(rf"(?<![\w-]){re.escape(as_typed(name))}(?![\w-])", given, re.ASCII):
            notice(f"The model named {name}, which is in no passage.")
            return None
    if (found := cited(question, answer, passages)).sources:
        return found
    # Matching words miss a translation, or 10 for ten, so the model has the last say.
    for passage in passages:
        if await basis(passage, question, answer) == "stated":
            return Answer(answer, sources=[passage])
    notice(f"The model answered {answer!r}, but no passage bears that out.")
    return None
