"""Differentiates the array fuzzer's random programs, and compares their gradients with finite differences.

    python tools/fuzz_gradients.py --first 0 --count 500

A program is "refused" if sot raises GradientError for it, which `--reasons` breaks down.
"""

import contextlib
import functools
import os
import resource
import sys
import tempfile

import numpy as np
from fuzzing import array_arguments, array_loops, array_programs, campaign, gradient_oracle

from sot_kernels import cache
from sot_kernels.derivatives import replays

MOST_BYTES = 2 << 30
SINGLE_PRECISION = ("float32", "complex64", "'f4'", "'c8'")  # Differences of such results are mostly rounding.


def generate(seed, options):
    with contextlib.suppress(array_loops.TooLong):
        case = (array_programs if seed % options.loops else array_loops).random_case(seed, options.lines)
        source = case.source
        for name, wider in zip(SINGLE_PRECISION, ("float64", "complex128", "'f8'", "'c16'")):
            source = source.replace(name, wider)
        return case._replace(source=source) if gradient_oracle.is_suitable(case) else None


if __name__ == "__main__":
    parser = campaign.command_line(__doc__)
    parser.add_argument("--lines", type=int, default=9, help="about the most in a program")
    parser.add_argument("--loops", type=int, default=10, help="one program in this many is all loops and branches")
    parser.add_argument("--backend", default="native", choices=["native", "numpy"])
    parser.add_argument("--checkpoints", action="store_true", help="have even the shortest loops keep checkpoints")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    np.seterr(all="ignore")
    if options.checkpoints:
        replays.MOST_BYTES, replays.OPEN_BYTES, replays.LEAST_BYTES, replays.OPEN_TRIPS = 1, 1, 1, (2, 2)
    simplest = campaign.Case(array_programs.HEAD + "    return (a + b).sum()", (array_arguments.Call(0, 0, 0),))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SOT_CACHE_DIR"], cache.MOST_BYTES = folder, 4 << 20
        judge = functools.partial(gradient_oracle.judge, backend=options.backend)
        sys.exit(campaign.run(generate, judge, options, simplest))
