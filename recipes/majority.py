"""Sample several answers, and see how far they agree."""

from ice.recipe import recipe
from ice.recipes import Answer, vote


async def poll(question: str = "Cork floats. Would a cork raft sink?", samples: int = 5) -> dict:
    answer = Answer(await vote(question, samples=samples))
    return {"answer": answer, "agreement": answer.confidence}


recipe.main(poll)
