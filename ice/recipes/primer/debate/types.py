"""A debate is a list of turns."""

from typing import TypeAlias

Name: TypeAlias = str
Message: TypeAlias = str
Turn: TypeAlias = tuple[Name, Message]
Debate: TypeAlias = list[Turn]

my_debate: Debate = [
    ("Alice", "The town should close its high street to cars."),
    ("Bob", "Then the shops would lose their customers."),
    ("Alice", "Most of those already come on foot."),
]
