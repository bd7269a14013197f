"""Hold a debate, and see how sure its judge is."""

from ice.recipe import recipe
from ice.recipes import Answer, debate


async def verdict(question: str = "Should cities ban cars from their centres?") -> dict:
    answer = Answer(await debate(question, rounds=1))
    return {"answer": answer, "probability": answer.confidence}


recipe.main(verdict)
