"""Compare the embedded model's choice probabilities with transformers in float32.

    python benchmarks/choice_probabilities.py [--model REPOSITORY] [--python PYTHON] [Q8_0 Q4_0]

Needs `pip install torch transformers`, which the project itself does without; `--python` names
the project's Python if that is another. It fails if the first precision is too far off.
"""

import argparse
import json
import subprocess
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

TOLERANCE = 0.05
CASES = [
    ("Question: Is a tomato a fruit?\nAnswer:", [" Yes", " No"]),
    ("The meal was cold and late, but cheap. Overall it was", [" very good", " very bad", " fine"]),
    ("She parked outside, in a", [" red car", " blue van", " small white truck"]),
    ("Next year we are moving to", [" New York", " New Zealand", " Newcastle upon Tyne"]),
    ("Pick an option.\n1. Tea\n2. Coffee\n3. Water\nI pick option #", ["1", "2", "3"]),
    ("My favourite dessert is", [" crème brûlée", " tiramisù", " piña colada"]),
]

OURS = """
import asyncio, json, sys
from ice.recipe import recipe
model, cases = json.loads(sys.argv[1])
with recipe.settings(cache=False, trace=False):
    found = [asyncio.run(recipe.agent(model).classify(prompt=p, choices=c))[0] for p, c in cases]
print(json.dumps([list(probabilities.values()) for probabilities in found]))
"""


@torch.no_grad()
def reference(name: str) -> list[torch.Tensor]:
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="right")
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
    # Each matrix is widened only while it is used, which halves the memory.
    model.get_input_embeddings().register_forward_hook(lambda _, __, output: output.float())
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.forward = lambda x, weight=layer.weight: x @ weight.float().T

    expected = []
    for prompt, choices in CASES:
        start = len(tokenizer(prompt).input_ids)
        batch = tokenizer([prompt + c for c in choices], padding=True, return_tensors="pt")
        logprobs = model(**batch).logits[:, start - 1 : -1].log_softmax(-1)
        chosen = logprobs.gather(2, batch.input_ids[:, start:, None])[..., 0]
        expected.append((chosen * batch.attention_mask[:, start:]).sum(1).softmax(0))
    return expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("precisions", nargs="*", default=["Q8_0", "Q4_0"])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--python", default=sys.executable)
    given = parser.parse_args()
    expected, worst = reference(given.model), []
    for precision in given.precisions:
        request = json.dumps([f"local:{given.model}:{precision}", CASES])
        found = json.loads(subprocess.check_output([given.python, "-c", OURS, request]))
        gaps = [
            (torch.tensor(a) - b).abs().max().item() for a, b in zip(found, expected, strict=True)
        ]
        for gap, (_, choices), theirs in zip(gaps, CASES, expected, strict=True):
            print(f"{gap:.4f}  {choices}  {[round(p, 3) for p in theirs.tolist()]}")
        print(f"{precision}: largest difference {max(gaps):.4f}, mean {sum(gaps) / len(gaps):.4f}")
        worst.append(max(gaps))
    sys.exit(worst[0] > TOLERANCE)


if __name__ == "__main__":
    main()
