"""Ask a judge, in a run of its own that can be opened, and refuse one that cannot judge."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from ice import settings
from ice._models import load_model
from ice._values import Plain
from ice.errors import IceError
from ice.evals._judges import Verdict, judge, supported
from ice.recipe import recipe

JUDGES: dict[str, Callable[..., Awaitable[Verdict]]] = {"judge": judge, "supported": supported}

_SHOP = ["The shop opens at nine, and closes at five. It is shut on Sundays."]
_KNOWN: dict[str, list[tuple[str, str, Plain, str]]] = {
    "judge": [
        ("Which gas do plants take in?", "They absorb CO2.", "carbon dioxide", "yes"),
        ("Which gas do plants take in?", "They absorb helium.", "carbon dioxide", "no"),
        ("How many months has a year?", "There are twelve of them.", "12", "yes"),
        ("How many months has a year?", "There are 14 months in a year.", "12", "no"),
        ("Is the shop open on Sundays?", "No, it is shut then.", "It is closed on Sundays.", "yes"),
        (
            "Is the shop open on Sundays?",
            "It is open on Sundays.",
            "It is closed on Sundays.",
            "no",
        ),
    ],
    "supported": [
        ("When does the shop open?", "At nine.", _SHOP, "yes"),
        ("When does the shop open?", "At seven.", _SHOP, "no"),
        ("On which day is the shop shut?", "Sunday", _SHOP, "yes"),
        ("On which day is the shop shut?", "Monday", _SHOP, "no"),
        ("When does the shop close?", "It closes at five.", _SHOP, "yes"),
        ("Who owns the shop?", "Ann Lee owns it.", _SHOP, "no"),
    ],
}


async def check(kind: str, model: str) -> None:
    """Refuse a model that gets more than one easy case wrong. People and the fake are not tried."""
    with _asking(model) as now, settings.override(trace=False):
        if now.mode != "machine" or model == "fake":
            return
        load_model(model)
        cases = _KNOWN[kind]
        wrong = [(await JUDGES[kind](*case[:3])).best != case[3] for case in cases].count(True)
    if wrong > 1:
        raise IceError(
            f"{model} cannot judge: it got {wrong} of {len(cases)} easy cases wrong. Name a"
            f" stronger model, as in --scorer {kind}:MODEL."
        )


async def ask(kind: str, model: str, **inputs: Any) -> tuple[float, str]:
    """Return a verdict as 1 or 0, and its run."""
    with _asking(model):
        run = await recipe.run(JUDGES[kind], **inputs)
    return float(run.result.best == "yes"), run.id


@contextlib.contextmanager
def _asking(model: str) -> Iterator[settings.Settings]:
    # Whatever the recipe runs with, a judge of one name stays the same judge.
    who = {"mode": "human"} if model == "human" else {"model": model}
    with settings.override(**who, tuning="none", thinking=False) as now:
        yield now
