"""Compare the embedded model's choice probabilities with transformers in float32.

Needs `pip install torch transformers`, which the project itself does without.
"""

import json
import subprocess
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
TOLERANCE = 0.05
CASES = [
    ("Question: Is a tomato a fruit?\nAnswer:", [" Yes", " No"]),
    ("The meal was cold and late, but cheap. Overall it was", [" very good", " very bad", " fine"]),
    ("She parked outside, in a", [" red car", " blue van", " small white truck"]),
    ("Next year we are moving to", [" New York", " New Zealand", " Newcastle upon Tyne"]),
    ("Pick an option.\n1. Tea\n2. Coffee\n3. Water\nI pick option #", ["1", "2", "3"]),
    ("My favourite dessert is", [" crème brûlée", " tiramisù", " piña colada"]),
]

# A process for each case, so that the prompt cache is cold.
OURS = """
import asyncio, json, sys
from ice.recipe import recipe
model, prompt, choices = json.loads(sys.argv[1])
with recipe.settings(cache=False):
    probabilities, _ = asyncio.run(recipe.agent(model).classify(prompt=prompt, choices=choices))
print(json.dumps(list(probabilities.values())))
"""


def ours(python: str, prompt: str, choices: list[str]) -> list[float]:
    request = json.dumps([f"local:{MODEL}:F16", prompt, choices])
    return json.loads(subprocess.check_output([python, "-c", OURS, request]))


def main(python: str = sys.executable) -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)

    @torch.no_grad()
    def logprob(prompt: str, choice: str) -> float:
        start = len(tokenizer(prompt).input_ids)
        tokens = tokenizer(prompt + choice, return_tensors="pt").input_ids
        logprobs = model(tokens).logits[0, start - 1 : -1].log_softmax(-1)
        return logprobs.gather(1, tokens[0, start:, None]).sum().item()

    worst = 0.0
    for prompt, choices in CASES:
        expected = torch.tensor([logprob(prompt, choice) for choice in choices]).softmax(0)
        gap = (torch.tensor(ours(python, prompt, choices)) - expected).abs().max().item()
        print(f"{gap:.4f}  {choices}  {[round(p, 3) for p in expected.tolist()]}")
        worst = max(worst, gap)
    print(f"Largest difference: {worst:.4f}; allowed: {TOLERANCE}")
    sys.exit(worst > TOLERANCE)


if __name__ == "__main__":
    main(*sys.argv[1:])
