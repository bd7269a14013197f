"""Ask for the probability of each choice, rather than for text."""

from fvalues import F

from ice.recipe import recipe


async def is_complaint(message: str = "My parcel is two weeks late.") -> float:
    prompt = F(f"Message: {message}\nIs the customer complaining?")
    probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=(" Yes", " No"))
    return probabilities[" Yes"]


recipe.main(is_complaint)
