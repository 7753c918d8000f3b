"""Runs random array programs through sot, and compares all that they do with plain NumPy.

    python tools/fuzz_arrays.py --first 0 --count 500

A program is "captured" if CPython runs no line of it on a warm call, and "partly captured" if it runs some.
"""

import contextlib
import functools
import os
import random
import resource
import sys
import tempfile

import numpy as np
from fuzzing import (
    array_arguments,
    array_loops,
    array_memory,
    array_nests,
    array_oracle,
    array_programs,
    campaign,
    nest_oracle,
)

from sot_kernels import cache

MOST_BYTES = 1 << 30  # A random outer product may ask for any amount.


def generate(seed, options):
    if random.Random(f"nest {seed}").random() < options.nests:
        return array_nests.random_case(seed)
    with contextlib.suppress(array_loops.TooLong):
        case = (array_programs if seed % options.loops else array_loops).random_case(seed, options.lines)
        return case if array_oracle.is_affordable(case) else None


def judge(case, backend):
    return nest_oracle.judge(case) if type(case.calls[0]) is array_nests.Call else array_oracle.judge(case, backend)


if __name__ == "__main__":
    parser = campaign.command_line(__doc__)
    parser.add_argument("--lines", type=int, default=9, help="about the most in a program")
    parser.add_argument("--loops", type=int, default=10, help="one program in this many is all loops and branches")
    parser.add_argument("--nests", type=float, default=0.3, help="the share of programs that are nests of loops")
    parser.add_argument("--threads", default="3")
    parser.add_argument("--backend", default="native", choices=["native", "numpy"])
    options = parser.parse_args()
    os.environ["SOT_NUM_THREADS"] = options.threads
    nest_oracle.spread_small_loops()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    np.seterr(all="ignore")
    array_memory.guard_temporaries()
    simplest = campaign.Case(array_programs.HEAD + "    return (a + b).sum()", (array_arguments.Call(0, 0, 0),))
    with tempfile.TemporaryDirectory() as folder:
        # The children share the runtime's code through it. Trimming a large cache would take longer than the programs.
        os.environ["SOT_CACHE_DIR"], cache.MOST_BYTES = folder, 4 << 20
        sys.exit(campaign.run(generate, functools.partial(judge, backend=options.backend), options, simplest))
