import random

import numpy as np
import pytest
from scipy import stats

from ice.evals._statistics import difference_interval, p_value, score_interval


@pytest.mark.parametrize("n", [1, 2, 5, 30, 1000])
def test_right_or_wrong_scores_get_wilsons_interval(n):
    for right in {0, n, *random.Random(n).choices(range(n), k=5)}:
        ours = score_interval([1] * right + [0] * (n - right))
        theirs = stats.binomtest(right, n).proportion_ci(method="wilson")
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=1e-9)


def test_many_partial_scores_get_students_interval():
    scores = np.random.default_rng(0).beta(2, 3, 5000)
    ours, theirs = score_interval(scores), stats.ttest_1samp(scores, 0).confidence_interval()
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=2e-4)


@pytest.mark.parametrize(("fixed", "broken"), [(1, 0), (6, 0), (3, 3), (9, 21), (2100, 2000)])
def test_right_or_wrong_pairs_get_mcnemars_exact_test(fixed, broken):
    ours = p_value([1] * fixed + [-1] * broken + [0] * 7)
    assert ours == pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue)


@pytest.mark.parametrize("seed", range(4))
def test_partial_pairs_get_the_permutation_test(seed):
    generator = np.random.default_rng(seed)
    differences = generator.uniform(-0.6, 1, 11) if seed % 2 else generator.integers(-2, 4, 11) / 3
    theirs = stats.permutation_test((differences,), np.sum, permutation_type="samples")
    assert p_value(differences) == pytest.approx(theirs.pvalue)


def test_many_partial_pairs_agree_with_the_t_test():
    differences = np.random.default_rng(0).uniform(-0.97, 1, 3000)
    theirs, ours = stats.ttest_1samp(differences, 0), difference_interval(differences)
    assert p_value(differences) == pytest.approx(theirs.pvalue, abs=2e-3)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()), abs=1e-4)


def test_no_change_is_not_certainty():
    interval = difference_interval([0] * 10)
    assert (interval.mean, p_value([0] * 10)) == (0, 1)
    assert interval.low < -0.2 < 0.2 < interval.high


@pytest.mark.parametrize("n", [5, 20, 100])
@pytest.mark.parametrize("truth", [0.1, 0.5, 0.95])
def test_intervals_cover_the_truth_with_correlated_repeats(n, truth):
    generator = np.random.default_rng(n)
    first, second = (
        generator.binomial(3, generator.beta(mean, 1 - mean, (1000, n))) / 3
        for mean in (truth, 0.6)
    )
    scores = [score_interval(rows) for rows in first.tolist()]
    changes = [difference_interval(rows) for rows in (second - first).tolist()]
    assert np.mean([each.low <= truth <= each.high for each in scores]) > 0.92
    assert np.mean([each.low <= 0.6 - truth <= each.high for each in changes]) > 0.92
