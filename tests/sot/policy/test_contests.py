"""The contest alone, fed with made-up times."""

import math
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from sot.policy import Contest
from sot_kernels.switching import switching_within


def run(contest, costs, steps):
    """`costs` gives a step's seconds, compiled and not. Returns the time taken over that of the better side alone."""
    taken, totals = 0, [0, 0]
    for _ in range(steps):
        compiled, original = costs()
        totals = [totals[0] + compiled, totals[1] + original]
        taken += (seconds := compiled if contest.runs_compiled else original)
        contest.record(contest.runs_compiled, seconds, 1)
    return taken / min(totals)


@pytest.mark.parametrize("is_presumed", [False, True])
@pytest.mark.parametrize("speed_up", [0.1, 0.7, 1, 1.5, 10])
@pytest.mark.parametrize("seconds", [1e-5, 1e-3, 1])
def test_little_is_lost_against_the_better_side(is_presumed, speed_up, seconds):
    assert run(Contest(is_presumed), lambda: (seconds / speed_up, seconds), 20_000) < 1.15


@pytest.mark.parametrize("speed_up", [0.3, 3])
@pytest.mark.parametrize("seed", range(5))
def test_steps_of_very_different_sizes_do_not_mislead_it(speed_up, seed):
    rng = random.Random(seed)

    def costs():
        seconds = 1e-4 * rng.lognormvariate(0, 1.5)
        return seconds / speed_up, seconds

    assert run(Contest(False), costs, 50_000) < 1.15


def test_one_stall_does_not_decide_a_trial():
    contest, stalls = Contest(False), iter([0] * 400 + [0.01])
    while contest.speed_up is None:
        contest.record(contest.runs_compiled, (1e-6 if contest.runs_compiled else 4e-6) + next(stalls, 0), 1)
    assert contest.speed_up > 3


def test_code_that_may_be_far_faster_is_not_tried_against_the_original_early():
    contest = Contest(True)
    contest.greatest_speed_up = 200
    assert run(contest, lambda: (0.01, 2), 1500) == 1
    assert run(contest, lambda: (0.01, 2), 20_000) < 1.05 and contest.speed_up > 100


def test_threads_that_the_original_leaves_spinning_do_not_decide_a_trial():
    contest, since_original, compiled = Contest(True), 1, 0
    for _ in range(3000):
        seconds = 0.009 if not contest.runs_compiled else 0.015 if since_original < 0.09 else 0.007
        since_original, compiled = (since_original + seconds) * contest.runs_compiled, compiled + contest.runs_compiled
        contest.record(contest.runs_compiled, seconds, 1)
    assert compiled > 2900


def test_a_lost_trial_takes_back_what_seemed_saved():
    contest = Contest(False)
    saved = contest.record(False, 0.5, 1)  # The first step is far longer than the rest.
    saved += contest.record(True, 0.2, 10)
    assert saved > 1
    saved += sum(contest.record(False, 0.002, 1) for _ in range(8))
    for _ in range(100):
        saved += contest.record(contest.runs_compiled, 0.02 if contest.runs_compiled else 0.002, 1)
    assert contest.is_lost and saved <= 0


def test_work_that_is_added_to_both_sides_is_not_counted_as_saved():
    contest, saved = Contest(False), 0.0
    for step in range(3000):
        shared = step % 1000 * 1e-5  # As in a loop whose lists grow, and start afresh at each call.
        is_compiled = contest.runs_compiled
        saved += contest.record(is_compiled, shared + (1e-4 if is_compiled else 1e-3), 1)
    assert 1 < saved < 3000 * 1e-3


def test_threads_may_record_laps_at_once():
    contest = Contest(is_presumed=False)

    def race(seed):
        draws = random.Random(seed)
        for lap in range(20_000):
            is_compiled = draws.random() < 0.5
            contest.record(is_compiled, 1e-3 if is_compiled else 5e-3, 1)
            contest.wait(math.inf)
            if lap % 7 == 0:
                contest.reopen()

    with switching_within(1e-6), ThreadPoolExecutor(4) as pool:
        list(pool.map(race, range(4)))
    assert contest.speed_up == pytest.approx(5, rel=0.1)
