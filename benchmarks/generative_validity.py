"""How many of 50 generative calls, over ten types, return a valid value. Valid is not true.

python benchmarks/generative_validity.py --model local:HuggingFaceTB/SmolLM2-360M-Instruct
"""

import datetime
import enum
from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict

from pydantic import BaseModel, Field, TypeAdapter

from ice.errors import ModelError
from ice.recipe import recipe
from ice.tools import generative

TOPICS = ("the Moon", "a wolf", "Venice", "coffee", "chess")


@dataclass
class Character:
    name: str
    age: int
    alignment: Literal["good", "evil"]


class Rating(BaseModel):
    stars: int = Field(ge=1, le=5)
    recommended: bool


class Event(TypedDict):
    title: str
    day: datetime.date


class Kind(enum.Enum):
    PLACE = "place"
    ANIMAL = "animal"
    THING = "thing"


@dataclass
class Pair:
    hero: Character
    rival: str | None


TASKS = [
    ("Invent a character who loves the topic.", Character),
    ("Rate the topic.", Rating),
    ("Invent an event about the topic.", Event),
    ("Say how people feel about the topic.", Literal["fond", "afraid", "indifferent"]),
    ("List three words that go with the topic.", list[str]),
    ("Say what kind of thing the topic is.", Kind),
    ("Say whether the topic is alive.", bool),
    ("Score the topic's fame from 0 to 1.", Annotated[float, Field(ge=0, le=1)]),
    ("Give the topic's first letter and its length.", tuple[str, int]),
    ("Invent a hero and a rival for a story about the topic.", Pair),
]


async def generative_validity() -> str:
    """Check each value again, strictly, against its type."""
    valid = 0
    for instructions, kind in TASKS:

        async def task(topic: str): ...

        task.__annotations__["return"] = kind
        function = generative(task, instructions=instructions, max_tokens=128)
        for topic in TOPICS:
            try:
                value = TypeAdapter(kind).validate_python(await function(topic), strict=True)
                valid += 1
            except (ModelError, ValueError) as error:
                value = f"INVALID: {error}"
            print(f"{topic}: {value!r}", flush=True)
    return f"{valid} of {len(TASKS) * len(TOPICS)} valid"


recipe.main(generative_validity)
