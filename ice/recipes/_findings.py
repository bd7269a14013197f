"""Put the answers to subquestions, or the passages behind them, together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fvalues import F

from ice.recipe import recipe
from ice.recipes._answer import UNKNOWN, Answer
from ice.recipes._form import fixed_answers, is_open, kind_asked_for
from ice.recipes._linking import subject
from ice.recipes._passages import excerpt, is_invented, terms
from ice.recipes._reasoning import discuss
from ice.recipes._search import NOT_STATED, cited, is_declined, without_aside
from ice.search import Hit

# Naming the kind of thing first keeps a small model from answering with the link between passages.
PASSAGE_EXAMPLES = """Say what kind of thing each question asks for, then give the shortest phrase from its passages, or "not stated".

Passage: The Tay Bridge was designed by Thomas Bouch, and opened in 1878.
Passage: Sir Thomas Bouch (25 February 1822 – 30 October 1880) was a British railway engineer, born in Thursby, Cumberland.
Question: In what year was the designer of the Tay Bridge born?
Answer: The year is: 1822

Passage: Saffron is a spice taken from a crocus, and is grown mostly in Iran.
Passage: Vanilla is a spice that comes from a Mexican orchid.
Question: Do saffron and vanilla both come from orchids?
Answer: Yes or no: no

Passage: Blue Hour is an album released by the band Marlin.
Passage: Marlin is a folk band, formed in 1988 and based in Tacoma, Washington.
Question: The band that released Blue Hour is based where?
Answer: The place is: Tacoma, Washington

Passage: Ada Okafor is a surveyor from Onitsha who mapped the Niger Delta.
Passage: Onitsha is a port in Anambra State, Nigeria. It had 261,604 people in 2006.
Question: Which state is Ada Okafor's home town in?
Answer: The state is: Anambra State

Passage: The Prado is a museum in Madrid that opened in 1819.
Passage: The Rijksmuseum is a museum in Amsterdam, founded in 1798.
Question: Which is older, the Prado or the Rijksmuseum?
Answer: The older one is: Rijksmuseum

Passage: Mirko Dan played for Rapid, a club that moved to a new ground in 1977.
Passage: Rapid is a football club in Vienna. Its supporters are nicknamed the Greens, and its anthem is a waltz.
Question: Mirko Dan played for a club whose fans go by what nickname?
Answer: The nickname is: the Greens

Passage: Cold Harbour is a 1994 novel by Ines Varga. It was filmed in 2001.
Passage: Ines Varga is a Hungarian writer and cellist, who won the Danube Prize for her poems.
Question: Which 1994 novel was written by a winner of the Danube Prize?
Answer: The novel is: Cold Harbour

Passage: The Lindau Choir records for Tessera, and has toured Japan twice.
Passage: Tessera is a record label based in Graz. It was started in 1972 by the pianist Karl Ebner and is now owned by Nordklang.
Question: Who founded the label of the Lindau Choir?
Answer: The founder is: Karl Ebner"""

FINDING_EXAMPLES = """Answer each question in as few words as possible, from the findings before it.

Finding: Who wrote Pippi Longstocking? Astrid Lindgren
Finding: In which country was Astrid Lindgren born? Sweden
Question: In which country was the author of Pippi Longstocking born?
Answer: Sweden

Finding: When did the Prado open? 1819
Finding: When did the Louvre open? 1793
Question: Which opened first, the Prado or the Louvre?
Answer: the Louvre

Finding: How many metres high is the Shard? 310
Finding: What is sqrt(310)? 17.6
Question: What is the square root of the height in metres of the Shard?
Answer: 17.6"""


@dataclass(frozen=True)
class Finding:
    """A subquestion, its answer, and the name of the action that gave it."""

    question: str
    answer: str
    action: str = ""


def same_question(one: str, other: str) -> bool:
    """Compare, ignoring case, spacing and the closing mark."""
    return one.casefold().rstrip("?. ").split() == other.casefold().rstrip("?. ").split()


def sources_of(findings: Sequence[Finding]) -> list[Hit]:
    return list(dict.fromkeys(hit for each in findings for hit in Answer(each.answer).sources))


def quote(hit: Hit, wanted: str, characters: int) -> str:
    """Excerpt a passage. Its title is shown only if needed: a small model likes to copy it."""
    text = excerpt(wanted, hit.text, characters)
    return text if subject(hit) <= terms(text) else F(f"(About {hit.title}) {text}")


async def read_together(question: str, passages: Sequence[Hit]) -> str:
    """Read the answer out of passages of which each leads to the next."""
    *leading, last = passages
    texts = [quote(hit, f"{question} {last.title}", 300) for hit in leading]
    texts.append(quote(last, question, 450))
    shown = F("").join(F(f"Passage: {text}\n") for text in texts)
    prompt = F(f"{PASSAGE_EXAMPLES}\n\n{shown}Question: {question}\nAnswer:")
    if choices := fixed_answers(question):
        lead = "Yes or no" if choices == ["yes", "no"] else "The option is"
        probabilities, _ = await recipe.agent().classify(
            prompt=F(f"{prompt} {lead}: "), choices=list(dict.fromkeys([*choices, NOT_STATED]))
        )
        return UNKNOWN if probabilities.best == NOT_STATED else probabilities.best
    if kind := kind_asked_for(question):
        prompt += F(f" The {kind} is:")
    reply = await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=40)
    answer = without_aside(reply if kind else reply.split(": ", 1)[-1])
    echoed = (
        terms(answer) and terms(answer) <= terms(question) and not re.search(r"\bor\b", question)
    )
    if is_declined(answer) or echoed or is_invented(answer, shown):
        return UNKNOWN
    return answer


async def answer_from_findings(
    question: str, findings: Sequence[Finding], passages: Sequence[Hit] = ()
) -> str:
    """Answer from the passages if they hold the answer, and otherwise from the findings."""
    if not findings and not passages:
        return UNKNOWN
    notes = [F(f"{each.question} {each.answer}") for each in findings]
    if await is_open(question):
        background = F(" ").join([*notes, *(quote(hit, question, 600) for hit in passages)])
        sources = list(dict.fromkeys([*sources_of(findings), *passages]))
        return cited(await discuss(question, background), sources)
    if passages and (answer := await read_together(question, passages)) != UNKNOWN:
        return cited(answer, passages)
    if not findings:
        return UNKNOWN
    if len(findings) == 1 and same_question(findings[0].question, question):
        return findings[0].answer
    shown = F("").join(F(f"Finding: {note}\n") for note in notes)
    prompt = F(f"{FINDING_EXAMPLES}\n\n{shown}Question: {question}\nAnswer:")
    answer = await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=48)
    return Answer(answer or UNKNOWN, sources=sources_of(findings))


recipe.main(answer_from_findings)
