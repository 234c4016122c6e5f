import numpy as np
import pytest

from heddle.profiling.sampling import Steadiness
from heddle.profiling.statistics import estimate, histogram, speedup


def session(random, median=1.0, *, blocks=12, mood=0.02, level=0.0):
    """Skewed samples with outliers, whose level wanders from block to block and from session to session."""
    levels = median * np.exp(random.normal(0, level) + random.normal(0, mood, (blocks, 1)))
    samples = levels * random.lognormal(0, 0.03, (blocks, 20))
    samples[random.random(samples.shape) < 0.02] *= 5
    return samples.tolist()


@pytest.mark.parametrize(("blocks", "level", "drift"), [(3, 0, 0), (12, 0, 0), (40, 0, 0), (12, 0.007, 0.02)])
def test_equal_code_is_called_changed_in_at_most_one_trial_of_twenty(blocks, level, drift):
    random = np.random.default_rng(1)
    trials = [
        speedup(*(session(random, blocks=blocks, level=level) for _ in "ab"), drift) for _ in range(400)
    ]
    assert sum(each.change != "none" for each in trials) <= 20


def test_a_tenth_more_time_is_found():
    random = np.random.default_rng(2)
    trials = [speedup(session(random), session(random, 1.1), 0.02) for _ in range(100)]
    assert {each.change for each in trials} == {"slower"}
    assert sum(each.low < 1 / 1.1 < each.high for each in trials) >= 95


def test_the_interval_holds_the_true_median():
    random = np.random.default_rng(3)
    found = [estimate(session(random, 7.0)) for _ in range(400)]
    assert sum(each.low_ms < 7.0 < each.high_ms for each in found) >= 380
    assert not any(each.noisy for each in found)
    assert estimate(session(random, mood=0.3)).noisy


def test_one_run_gives_no_interval_and_no_claim():
    assert estimate([[2.0]]).low_ms is None
    assert speedup([[2.0]], [[1.0]]).change == "unknown"
    assert speedup([[0.0], [0.0]], [[0.0], [0.0]]).change == "none"


@pytest.mark.parametrize("samples", [[0.0], [1.0] * 9, [*range(200), 10**6]])
def test_a_histogram_counts_every_sample(samples):
    edges, counts = histogram(samples)
    assert sum(counts) == len(samples) and edges[0] < edges[-1] < 300


def test_sampling_until_steady_does_not_stop_on_luck():
    def until_steady():
        blocks, steadiness = [], Steadiness()
        while len(blocks) < 120 and not steadiness.look(blocks):
            blocks.append([random.lognormal(0, 0.02)])
        return blocks

    random = np.random.default_rng(4)
    assert sum(speedup(until_steady(), until_steady()).change != "none" for _ in range(300)) <= 15
