"""Decide what form an answer should take."""

import re

from fvalues import F

from ice._text import split_sentences
from ice.recipe import recipe

# The labels are words with a meaning: a small model cannot learn "open" and "closed" from examples.
EXAMPLES = """Say what each question asks for: a fact, a deduction, an opinion or an explanation.

Question: Why do leaves change colour?
Asks for: explanation

Question: Is it wrong to keep animals in zoos?
Asks for: opinion

Question: What did the treaty of 1648 put an end to?
Asks for: fact

Question: Owls hunt at night. Noon is in the day. Would an owl be a good hunter at noon?
Asks for: deduction

Question: What are the benefits of sleep?
Asks for: explanation

Question: My landlord raised the rent. Should I move?
Asks for: opinion

Question: Is a whale bigger than a horse?
Asks for: fact

Question: Pia is older than Max. Max is older than Uma. Is Uma the oldest?
Asks for: deduction

Question: do exams make students better
Asks for: opinion

Question: is nationalism a good thing
Asks for: opinion

Question: Either the key is red or the door is shut. The key is not red. Is the door shut?
Asks for: deduction

Question: should we get a puppy
Asks for: opinion

Question: What is cork mostly used for?
Asks for: fact"""

KINDS = (" fact", " deduction", " opinion", " explanation")

_OPTION = re.compile(r"^[ \t]*(?:\(?[A-Za-z]\)|[A-Z]\.)[ \t]+(\S.*)$", re.MULTILINE)
_VERB = re.compile(r"(is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|must)\b")
_QUESTION_WORD = re.compile(r"(wh(at|o|om|ose|ich|en|ere|y)|how)\b")
_ASKS_FOR_A_PHRASE = re.compile(r"(who|whom|whose|when|where|how (many|much|old|long|far))\b")


async def is_open(question: str) -> bool:
    """Say whether the question calls for a few sentences rather than a phrase."""
    if listed_options(question) or _ASKS_FOR_A_PHRASE.match(_last_sentence(question)):
        return False
    prompt = F(f"{EXAMPLES}\n\nQuestion: {question}\nAsks for:")
    kinds, _ = await recipe.agent().classify(prompt=prompt, choices=KINDS)
    if not is_yes_or_no(question):
        return kinds[" opinion"] + kinds[" explanation"] > 0.6
    # With no premises to go on, a bare yes is the worse mistake.
    caution = 2 if len(split_sentences(question)) == 1 else 1
    return caution * kinds[" opinion"] >= kinds[" fact"] + kinds[" deduction"]


def fixed_answers(question: str) -> list[str]:
    """Return the answers to choose among, if the question limits them."""
    return listed_options(question) or (["yes", "no"] if is_yes_or_no(question) else [])


def listed_options(question: str) -> list[str]:
    """Return the options of a multiple-choice question: lines that start like `(A)` or `B.`."""
    options = list(dict.fromkeys(option.strip() for option in _OPTION.findall(question)))
    return options if len(options) > 1 else []


def is_yes_or_no(question: str) -> bool:
    """Say whether a clause of the last sentence starts with a verb, and offers no alternatives."""
    clauses = _last_sentence(question).split(", ")
    if any(_QUESTION_WORD.match(clause) for clause in clauses) or " or " in clauses[-1]:
        return False
    # In "K2, a mountain, is in which range?", the verb only goes on with the sentence.
    asks_later = re.search(r"\b(what|which|whom)\b|\b(where|when|who)\W*$", clauses[-1])
    return any(_VERB.match(clause) for clause in (clauses[:1] if asks_later else clauses))


def kind_asked_for(question: str) -> str | None:
    """Return person, date or place, if the question's last or first word asks for one."""
    sentence = _last_sentence(question)
    # In "When it rains, what ...?" the first word asks nothing.
    word = re.search(r"\b(whom?|when|where)\W*$", sentence) or re.match(
        r"(whom?|when|where)\b(?!.*, (wh|how))", sentence
    )
    return {"when": "date", "where": "place"}.get(word[1], "person") if word else None


def _last_sentence(question: str) -> str:
    return re.split(r"(?<=\w\w[.?!])\s+|(?<=\W[.?!])\s+|\n", question.strip())[-1].lower()


recipe.main(is_open)
