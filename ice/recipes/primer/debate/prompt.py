"""A prompt for one turn of a debate, which ends at an opening quotation mark."""

from fvalues import F

from ice.recipes.primer.debate.types import Debate
from ice.recipes.primer.debate.utils import *  # noqa: F403
from ice.recipes.primer.debate.utils import render_debate


def render_debate_prompt(agent_name: str, debate: Debate, turns_left: int) -> str:
    transcript = render_debate(debate, agent_name)
    return F(
        f'In this debate you speak as {agent_name}. Turns left: {turns_left}. Defend your side with a new reason, in a sentence or two.\n\n{transcript}\nYou: "'
    )
