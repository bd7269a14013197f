"""Answer by finding passages and reading them."""

import re
from collections.abc import Mapping, Sequence

from fvalues import F

from ice.recipe import recipe
from ice.recipes._answer import UNKNOWN, Answer, checked
from ice.recipes._form import fixed_answers, is_open
from ice.recipes._passages import excerpt, is_invented, names_lacking
from ice.recipes._reasoning import discuss
from ice.recipes._rivals import rivals_of
from ice.search import Hit, retrieve
from ice.trace import notice

EXAMPLES = """Answer each question with the shortest phrase from its passage.

Passage: The Tay Bridge opened in 1878 and fell in a storm the next winter. Its designer, the engineer Thomas Bouch, had made little allowance for wind.
Question: Who designed the Tay Bridge?
Answer: Thomas Bouch

Passage: Saffron is traded in three grades, and most of the crop is grown in Iran.
Question: How many grades of saffron are there?
Answer: three

Passage: The Lindau Choir sings mostly sacred music, and has toured Japan twice.
Question: Who founded the Lindau Choir?
Answer: not stated

Passage: After the harvest failed in 1816, many farmers left Vermont for the Ohio valley, where they were known as "the frost folk".
Question: What was the farmers' nickname in Ohio?
Answer: the frost folk

Passage: Work on the canal began in 1881. It was abandoned eight years later, and sold in 1904 to the Isthmian Canal Commission (ICC).
Question: When was the canal sold?
Answer: 1904

Passage: Although her father wanted her to study law, Okafor joined the Lagos office of the Royal Survey Corps, and mapped the Niger Delta.
Question: What body did Okafor work for?
Answer: Royal Survey Corps"""

NOT_STATED = "not stated"
# A chat model has its own ways to say that.
_DECLINED = re.compile(
    r"\bnot stated\b|\b(passages?|text|background) (does|do)(n't| not) (say|state|mention|give)",
    re.IGNORECASE,
)

# A small model reads a sentence or two far better than a paragraph, so that comes first.
GLANCE_CHARACTERS = 350
READING_CHARACTERS = 1000

# The probability of "not stated", against the answer's, from which the answer is withheld.
# docs/accuracy.md shows what other values would gain and lose.
MOST_DOUBT = 0.05

# A rival needs this share of the answer's probability, so a model that is sure is not overruled.
LEAST_SUPPORT = 1 / 3


async def read(question: str, passage: str) -> str:
    """Pick the answer out of a passage, or say that it is not there."""
    prompt = F(f"{EXAMPLES}\n\nPassage: {passage}\nQuestion: {question}\nAnswer:")
    if choices := fixed_answers(question):
        offered = [f" {choice}" for choice in dict.fromkeys([*choices, NOT_STATED])]
        probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=offered)
        return UNKNOWN if probabilities.best == f" {NOT_STATED}" else probabilities.best[1:]
    answer = await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=32)
    if is_declined(answer) or is_invented(answer, passage):
        return UNKNOWN
    return without_aside(await reconsider(prompt, answer, rivals_of(answer, question, passage)))


def is_declined(answer: str) -> bool:
    """Say whether a reply is empty, or opens by saying that the passage lacks the answer."""
    return not answer or bool(_DECLINED.search(answer.partition(". ")[0]))


async def reconsider(prompt: str, answer: str, rivals: Mapping[str, float]) -> str:
    """Keep the answer, change it for a rival that the model also likes, or withhold it."""
    choices = [f" {choice}" for choice in [answer, *rivals, NOT_STATED]]
    probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=choices)
    liked = {choice[1:]: probability for choice, probability in probabilities.items()}
    doubt = liked[NOT_STATED]
    # The thresholds were fitted to exact probabilities. By any other method it takes certainty.
    if probabilities.method != "exact":
        return UNKNOWN if doubt >= 1 else next((one for one in rivals if liked[one] >= 1), answer)
    # A small model seldom writes "not stated", but gives it more weight when it is guessing.
    if doubt >= MOST_DOUBT * (doubt + liked[answer]):
        return UNKNOWN
    running = [answer, *(one for one in rivals if liked[one] >= LEAST_SUPPORT * liked[answer])]
    return max(running, key=lambda phrase: liked[phrase] * rivals.get(phrase, 1) ** 3)


def without_aside(answer: str) -> str:
    """Drop a closing remark in brackets, such as an abbreviation."""
    return re.sub(r"(?<=\w) \([^()]*\)$", "", answer)


def worth_reading(question: str, hits: Sequence[Hit]) -> tuple[list[Hit], str]:
    """Keep the best hit, and as many of the next as there is room for. The best is read last."""
    kept = [hits[0]]
    for hit in hits[1:]:
        if sum(len(each.text) for each in [*kept, hit]) > READING_CHARACTERS:
            break
        kept.append(hit)
    texts = [f"{hit.title}: {excerpt(question, hit.text, READING_CHARACTERS)}" for hit in kept]
    return kept, " ".join(reversed(texts))


async def answer_from_passages(question: str, hits: Sequence[Hit], start: int = 0) -> str:
    """Answer from the best sentences of `hits[start]` or, failing that, from several hits."""
    if not hits:
        return UNKNOWN
    sources, passage = worth_reading(question, hits)
    if await is_open(question):
        return cited(await discuss(question, passage), sources)
    answer = await read(question, excerpt(question, hits[start].text, GLANCE_CHARACTERS))
    if answer != UNKNOWN:
        return cited(answer, [hits[start]])
    return cited(await read(question, passage), sources)


def cited(answer: str, sources: Sequence[Hit]) -> str:
    """Name the passages that an answer came from."""
    if answer == UNKNOWN or is_declined(answer):
        notice("The passages that were found do not hold the answer.")
        return UNKNOWN
    for hit in sources:
        notice(f"Source: {hit.title} ({hit.source})")
    return Answer(answer, sources=sources)


def first_with_names(question: str, hits: Sequence[Hit]) -> int:
    """A passage on the right topic is little use if it lacks the name that was asked about."""
    lacking = [names_lacking(question, f"{hit.title} {hit.text}") for hit in hits]
    return lacking.index(min(lacking)) if hits else 0


async def search(question: str) -> str:
    """Answer from the web or from local documents."""
    question = checked(question)
    hits = await retrieve(question)
    return await answer_from_passages(question, hits, first_with_names(question, hits))


recipe.main(search)
