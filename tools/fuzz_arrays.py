"""Runs random array programs through sot, and compares all that they do with plain NumPy.

python tools/fuzz_arrays.py --first 0 --count 500
"""

import contextlib
import functools
import sys

import numpy as np
from fuzzing import array_loops, campaign


def generate(seed, options):
    with contextlib.suppress(array_loops.TooLong):
        return array_loops.random_case(seed, options.lines)


if __name__ == "__main__":
    parser = campaign.command_line(__doc__)
    parser.add_argument("--lines", type=int, default=12, help="the most in a program")
    parser.add_argument("--backend", default="native", choices=["native", "numpy"])
    options = parser.parse_args()
    np.seterr(all="ignore")
    judge = functools.partial(array_loops.judge, backend=options.backend)
    sys.exit(campaign.run(generate, judge, options, campaign.Case(array_loops.HEAD + "    return (a * b).sum()", (0,))))
