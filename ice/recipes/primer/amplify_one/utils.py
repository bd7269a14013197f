"""A prompt that answers from subquestions, which ends at an opening quotation mark."""

from typing import TypeAlias

from fvalues import F

Question: TypeAlias = str
Answer: TypeAlias = str
Subs: TypeAlias = list[tuple[Question, Answer]]


def render_background(subs: Subs) -> str:
    return F("").join(F(f'Question: "{asked}"\nAnswer: "{found}"\n\n') for asked, found in subs)


def make_qa_prompt(question: str, subs: Subs) -> str:
    background = render_background(subs)
    return F(
        f'Answer each question, using any earlier answers that help.\n\n{background}Question: "{question}"\nAnswer: "'
    )
