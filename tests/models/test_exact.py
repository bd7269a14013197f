"""Exact scoring, on a model small enough to work out by hand."""

import math
import re

import pytest

from ice._models._exact import Token, score_exactly

VOCABULARY = [
    *("Q", ":", "(", "(A", "(B", "A", "B", ".", " ", "1", "0", "2", "pet"),
    *(" very", " good", " bad", " red", " blue", " car", " van", " truck", " No", " way", " Yes"),
    *("very", "red", "blue", "car", "truck", "No", "Yes"),
]


class TableModel:
    """`table` maps the text so far to the probabilities of next tokens; by default, a full stop."""

    def __init__(self, table):
        self.table = table

    def tokenize(self, text):
        pattern = "|".join(map(re.escape, sorted(VOCABULARY, key=len, reverse=True)))
        return tuple(map(VOCABULARY.index, re.findall(pattern, text)))

    def next_tokens(self, context, wanted):
        row = self.table.get("".join(VOCABULARY[token] for token in context), {".": 1})
        return {i: Token(text, math.log(row.get(text, 1e-9))) for i, text in enumerate(VOCABULARY)}


def probabilities(table, prompt, choices):
    weights = score_exactly(TableModel(table), prompt, choices).weights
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
    scores = score_exactly(TableModel(table), "Q:", [" carpet", " truck"])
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
