"""Exact scoring, on a model small enough to work out by hand."""

import asyncio
import math
import random
import re

import pytest
from hypothesis import given, strategies as st

from ice._models._exact import Token, score_exactly

VOCABULARY = [
    *("Q", ":", "(", "(A", "(B", "A", "B", ".", " ", "1", "0", "2", "pet"),
    *(" very", " good", " bad", " red", " blue", " car", " van", " truck", " No", " way", " Yes"),
    *("very", "red", "blue", "car", "truck", "No", "Yes"),
]


class TableModel:
    """`table` maps the text so far to the probabilities of next tokens; by default, a full stop."""

    branches = 1

    def __init__(self, table):
        self.table = table

    async def tokenize(self, texts):
        pattern = "|".join(map(re.escape, sorted(VOCABULARY, key=len, reverse=True)))
        return [tuple(map(VOCABULARY.index, re.findall(pattern, text))) for text in texts]

    async def next_tokens(self, context, wanted):
        row = self.table.get("".join(VOCABULARY[token] for token in context), {".": 1})
        return {i: Token(text, math.log(row.get(text, 1e-9))) for i, text in enumerate(VOCABULARY)}


def score(model, prompt, choices):
    async def scoring():
        [tokens] = await model.tokenize([prompt.rstrip(" ")])
        return await score_exactly(model, tokens, prompt, choices)

    return asyncio.run(scoring())


def probabilities(table, prompt, choices):
    weights = score(TableModel(table), prompt, choices).weights
    return pytest.approx([weight / sum(weights) for weight in weights], abs=1e-4)


def test_choices_that_start_alike_do_not_tie():
    table = {"Q:": {" very": 1}, "Q: very": {" good": 0.1, " bad": 0.9}}
    assert probabilities(table, "Q:", [" very good", " very bad"]) == [0.1, 0.9]
    assert probabilities(table, "Q:", [" very bad", " very good"]) == [0.9, 0.1]


def test_one_is_not_the_start_of_ten():
    table = {"Q:": {"1": 0.8, "2": 0.2}, "Q:1": {"0": 0.75, ".": 0.25}}
    assert probabilities(table, "Q:", ["1", "2", "10"]) == [0.2, 0.2, 0.6]
    assert probabilities(table, "Q:", ["1", "2"]) == [0.5, 0.5]


def test_a_short_choice_does_not_collect_a_longer_one():
    table = {"Q:": {" No": 1}, "Q: No": {" way": 0.7, ".": 0.3}}
    assert probabilities(table, "Q:", [" No", " No way"]) == [0.3, 0.7]


def test_each_choice_is_scored_on_its_own_branch():
    table = {
        "Q:": {" red": 0.5, " blue": 0.5},
        "Q: red": {" car": 0.3, " van": 0.7},
        "Q: blue": {" van": 0.1, " car": 0.9},
    }
    assert probabilities(table, "Q:", [" red car", " blue van"]) == [0.75, 0.25]


def test_a_prefix_is_not_the_choice():
    table = {"Q:": {" car": 0.9, " truck": 0.01}, "Q: car": {"pet": 0.001, ".": 0.999}}
    scores = score(TableModel(table), "Q:", [" carpet", " truck"])
    assert scores.weights[0] < scores.weights[1]
    assert scores.coverage == pytest.approx(0.0109, abs=1e-4)


@pytest.mark.parametrize("prompt", ["Q:", "Q: "])
@pytest.mark.parametrize("choices", [["Yes", "No"], [" Yes", " No"]])
def test_spaces_at_the_join_make_no_difference(prompt, choices):
    assert probabilities({"Q:": {"Yes": 0.5, " Yes": 0.2, "No": 0.3}}, prompt, choices) == [
        0.7,
        0.3,
    ]


def test_a_token_across_the_join_is_scored_from_one_starting_point():
    table = {"Q:": {"(A": 0.6, "(": 0.4}, "Q:(": {"1": 0.5, "A": 0.5}}
    assert probabilities(table, "Q:(", ["A", "1"]) == [0.75, 0.25]


def test_a_long_prompt_is_scored_as_a_short_one():
    prompt = "Q:" + " very good." * 40 + "("
    table = {prompt[:-1]: {"(A": 0.6, "(": 0.4}, prompt: {"1": 0.5, "A": 0.5}}
    assert probabilities(table, prompt, ["A", "1"]) == [0.75, 0.25]


def test_each_of_a_few_choices_is_measured_however_unlikely():
    table = {"Q:": {" Yes": 0.99999, " No": 0.00001}}
    assert score(TableModel(table), "Q:", [" Yes", " No"]).weights[1] == pytest.approx(1e-5, 0.01)


COLOURS, THINGS = (" red", " blue", " very", " No"), (" car", " van", " truck", " way")


def test_of_many_choices_those_that_cannot_matter_are_not_measured():
    table = {"Q:": {" red": 0.9999, " blue": 0.0001}, "Q: red": {" car": 0.6, " van": 0.4}}
    scores = score(TableModel(table), "Q:", [a + b for a in COLOURS for b in THINGS])
    assert scores.weights == pytest.approx([1, 2 / 3, *[None] * 14])
    assert scores.choice_tokens == 4


class RandomModel(TableModel):
    """It lists only its few likeliest tokens, as a real one does."""

    def __init__(self, seed, branches):
        self.seed, self.branches = seed, branches

    def row(self, context):
        chance = random.Random(f"{self.seed} {context}")
        weights = [
            math.exp(chance.gauss(0, 3)) * text.startswith(" ") + 1e-9 for text in VOCABULARY
        ]
        return [weight / sum(weights) for weight in weights]

    async def next_tokens(self, context, wanted):
        row = self.row(context)
        listed = [*sorted(range(len(row)), key=row.__getitem__)[-4:], *wanted[:1]]
        return {token: Token(VOCABULARY[token], math.log(row[token])) for token in listed}


@given(st.integers(0, 999), st.sampled_from([1, 4]))
def test_pruning_moves_no_probability_by_more_than_the_tolerance(seed, branches):
    model, start = RandomModel(seed, branches), (0, 1)
    pairs = [tuple(map(VOCABULARY.index, (a, b))) for a in COLOURS for b in THINGS]
    full = [model.row(start)[a] * model.row((*start, a))[b] for a, b in pairs]
    choices = [a + b for a in COLOURS for b in THINGS]
    weights = [weight or 0 for weight in score(model, "Q:", choices).weights]
    assert [w / sum(weights) for w in weights] == pytest.approx(
        [w / sum(full) for w in full], abs=0.002
    )
