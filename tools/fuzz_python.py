"""Runs random Python programs through sot, and compares all that they do with plain CPython.

    python tools/fuzz_python.py --first 0 --count 500

A program is "captured" if CPython runs no line of it on a warm call, and "partly captured" if it runs some.
A fallback is a failure. Some programs run beside an idle thread.
With `--shared 1`, each shares its objects with a second thread that reads and writes them.
With `--containers 1`, each has native loops over Python containers and objects, and its references are counted.
"""

import os
import random
import resource
import sys

from fuzzing import (
    campaign,
    container_oracle,
    container_programs,
    container_worlds,
    python_programs,
    python_shared_oracle,
    python_shared_programs,
    python_worlds,
)

import sot

MOST_BYTES = 1 << 31

if __name__ == "__main__":
    if os.environ.get("PYTHONHASHSEED") != "0":  # The order of a set of strings must follow from the seed.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"})
    parser = campaign.command_line(__doc__)
    parser.add_argument("--lines", type=int, default=6, help="roughly the most in the main function")
    parser.add_argument("--native", type=float, default=0.05, help="the share of programs on the native back end")
    parser.add_argument("--min-graph-size", type=int, default=0, help="at 2, CPython runs the parts with little work")
    parser.add_argument("--shared", type=float, default=0, help="the share of programs with a busy second thread")
    parser.add_argument("--containers", type=float, default=0.1, help="the share of the others that loop over objects")
    parser.add_argument("--idle", type=float, default=0.25, help="the share of the others with an idle second thread")
    parser.add_argument("--shared-on", choices=["native", "numpy", "cpython"], default="native", help="what runs them")
    options = parser.parse_args()
    os.environ.setdefault("SOT_NUM_THREADS", "2")  # Their stacks count as data.
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))

    @python_worlds.quietly()
    def generate(seed, options):
        if random.Random(f"kind {seed}").random() < options.shared:
            return python_shared_programs.random_case(seed, options)
        if random.Random(f"family {seed}").random() < options.containers:
            return container_programs.random_case(seed)
        return python_programs.random_case(seed, options.lines)

    @python_worlds.quietly()
    @sot.utils.min_graph_size_guard(options.min_graph_size)
    def judge(case):
        if isinstance(case.calls[0], python_shared_programs.Meeting):
            return python_shared_oracle.judge(case)
        if isinstance(case.calls[0], container_worlds.Visit):
            return container_oracle.judge(case, options.idle)
        return python_worlds.judge(case, options.native, options.idle)

    if options.containers:
        container_oracle.warm_up()
    calls = (python_worlds.Call(3),)
    sys.exit(campaign.run(generate, judge, options, campaign.Case("def f(a, v):\n    return a.sum() * v", calls)))
