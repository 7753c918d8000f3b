"""The likeliest path through a hidden Markov model, and the sequence's likelihood by the forward algorithm."""

import numpy as np

KIND = "loops"


def make(rng, scale=1):
    states, symbols = 12, 20
    transition, emission = rng.dirichlet(np.ones(states), states), rng.dirichlet(np.ones(symbols), states)
    return rng.integers(symbols, size=2000 * scale), np.full(states, 1 / states), transition, emission


def viterbi(observed, start, transition, emission):
    log_a, log_b = np.log(transition), np.log(emission)
    score = np.log(start) + log_b[:, observed[0]]
    back = np.zeros((len(observed), len(start)), dtype=int)
    for t in range(1, len(observed)):
        candidates = score[:, None] + log_a
        back[t] = np.argmax(candidates, axis=0)
        score = np.max(candidates, axis=0) + log_b[:, observed[t]]
    path = [int(np.argmax(score))]
    for t in range(len(observed) - 1, 0, -1):
        path.append(back[t, path[-1]])
    return np.array(path[::-1])


def log_likelihood(observed, start, transition, emission):
    alpha, total = start, 0.0
    for symbol in observed:
        alpha = alpha * emission[:, symbol]
        total += np.log(alpha.sum())
        alpha = (alpha / alpha.sum()) @ transition
    return total


def run(observed, start, transition, emission):
    return viterbi(observed, start, transition, emission), log_likelihood(observed, start, transition, emission)
