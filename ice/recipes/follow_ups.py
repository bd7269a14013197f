"""Make a message in a conversation into a question that stands alone."""

from collections.abc import Mapping, Sequence
from typing import Any

from ice.tools import generative

# How much of the conversation is read: its last messages, and the start of each.
MESSAGES, CHARACTERS = 6, 1000

# fmt: off
EXAMPLES = [
    ({"conversation": ["user: What is the longest river in Africa?", "assistant: The Nile"], "message": "and in Asia?"}, "What is the longest river in Asia?"),
    ({"conversation": ["user: Who painted The Night Watch?", "assistant: Rembrandt"], "message": "How many legs does a spider have?"}, "How many legs does a spider have?"),
    ({"conversation": ["user: Does the oven beep when it is hot?", "assistant: yes"], "message": "can i make it quieter"}, "Can I make the oven's beep quieter?"),
    ({"conversation": ["user: What is 18 plus 7?", "assistant: 25"], "message": "now divide that by 5"}, "What is 25 divided by 5?"),
]
EXTRA_EXAMPLES = [
    ({"conversation": ["user: Who discovered penicillin?", "assistant: Alexander Fleming"], "message": "where did he study?"}, "Where did Alexander Fleming study?"),
    ({"conversation": ["user: When did the war in Korea end?"], "message": "sorry, I meant Vietnam"}, "When did the war in Vietnam end?"),
    ({"conversation": ["user: What is the national dish of Hungary?", "assistant: Goulash"], "message": "and in Poland?"}, "What is the national dish of Poland?"),
]
# fmt: on


@generative(context=False, examples=EXAMPLES, extra_examples=EXTRA_EXAMPLES, max_tokens=1024)
async def rewrite(conversation: list[str], message: str) -> str:
    """Do not answer the message. Rewrite it, in its language, so that it needs no conversation.

    If it stands alone already, repeat it.
    """


async def standalone(question: str, history: Sequence[Mapping[str, Any]]) -> str:
    """Return a follow-up as a whole question. `history` holds OpenAI's messages."""
    said = [turn for turn in history if turn["role"] in ("user", "assistant")][-MESSAGES:]
    conversation = [f"{turn['role']}: {str(turn['content'])[:CHARACTERS]}" for turn in said]
    return (await rewrite(conversation, question) or question) if conversation else question
