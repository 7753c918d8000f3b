"""Times undecorated scripts under `python` and under `python -m sot`, each time with an empty cache."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPTS = Path(__file__).with_name("scripts")
CASES = (["arrays.py"], ["no_arrays.py"], ["no_arrays.py", "with-numpy"])


def processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run(arguments, clock):
    with tempfile.TemporaryDirectory() as cache:
        start = clock()
        output = subprocess.check_output([sys.executable, *arguments], env={**os.environ, "SOT_CACHE_DIR": cache})
        return clock() - start, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a busy machine")
    options = parser.parse_args()
    clock = processor_seconds if options.cpu else time.perf_counter
    for name, *rest in CASES:
        command = [SCRIPTS / name, *rest]
        pairs = [(run(command, clock), run(["-m", "sot", *command], clock)) for _ in range(options.repeat)]
        (plain, expected), (ours, output) = map(min, zip(*pairs))
        assert output == expected
        print(f"{' '.join([name, *rest]):24} python {plain:5.2f} s   sot {ours:5.2f} s   speed-up {plain / ours:5.2f}x")


if __name__ == "__main__":
    main()
