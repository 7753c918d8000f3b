"""Runs a fuzzer over a range of seeds, in forked children, so that a crash or a hang is a result like any other.

A fuzzer is two functions. `generate(seed, options)` gives a `Case`, or None to skip the seed. `judge(case)` gives a
`Verdict`, and runs in strict mode with no minimum graph size. A `SotError` that it lets out is a failure.
"""

import argparse
import collections
import gc
import math
import os
import re
import signal
import sys
import time
import traceback
import warnings
from multiprocessing import Pipe
from typing import NamedTuple

import sot

from .shrinking import shrink

BATCH = 50  # Programs in one child. Forking for each would cost as much as a small program.
GENERATING_SECONDS = 2  # NumPy itself may never finish, as when `take` wraps a huge index.
IDLE_SECONDS = 300  # A deadlock takes no CPU time.
SKIPPED = "skipped"  # The verdict on a seed that gives nothing to compare. It is not counted as a program.


class Case(NamedTuple):
    source: str
    calls: tuple = ()  # What the judge needs to make each call's arguments, such as a seed. Hashable.


class Verdict(NamedTuple):
    kind: str
    detail: str = ""
    is_failure: bool = False


def failure(kind: str, detail: str = "") -> Verdict:
    return Verdict(kind, detail, is_failure=True)


def command_line(description):
    """A parser to which a fuzzer may add its own options."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many seeds")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no batch of programs after this long")
    parser.add_argument("--hang", type=float, default=20, help="the CPU seconds after which a program has hung")
    parser.add_argument("--shrink", type=float, default=20, help="seconds to spend on shrinking each failure")
    parser.add_argument("--reasons", action="store_true", help="list the commonest reasons for not capturing")
    return parser


def run(generate, judge, options, warm_up):
    """Prints each failure, shrunk, and then the counts. Gives the exit status.

    The case `warm_up` runs in this process, so what it loads and compiles, no child has to.
    """
    warnings.simplefilter("ignore")
    if (verdict := _judged(judge, warm_up)).is_failure:
        return f"the simplest program fails: {verdict.detail}"
    gc.freeze()
    counts, reasons, failures, skipped = collections.Counter(), collections.Counter(), 0, 0
    for seed, case, verdict in _results(generate, judge, options):
        if verdict.kind == SKIPPED:
            skipped += 1
            reasons.update([verdict.detail] if verdict.detail else [])
            continue
        counts[verdict.kind] += 1
        if verdict.is_failure:
            failures += 1
            case, verdict = _shrunk(judge, case, verdict, options)
            print(f"seed {seed}: {verdict.kind}: {verdict.detail}\n{case.source}\ncalls: {case.calls}\n", flush=True)
        elif verdict.detail:
            reasons[verdict.detail] += 1
        if counts.total() % 1000 == 0:
            print(f"up to seed {seed}, {_summary(counts)}", flush=True)
    for reason, count in reasons.most_common(40 * options.reasons):
        print(f"{count:5} {reason}")
    print(f"{_summary(counts)}; {skipped} seeds skipped")
    return bool(failures)


def _summary(counts):
    return f"{counts.total()} programs: " + ", ".join(f"{count} {kind}" for kind, count in counts.most_common())


def _results(generate, judge, options):
    def batch(seeds):
        for seed in seeds:
            yield seed
            signal.setitimer(signal.ITIMER_PROF, GENERATING_SECONDS)
            if case := generate(seed, options):
                yield case
                yield _judged(judge, case)
            else:
                yield Verdict(SKIPPED)

    seed, end, deadline = options.first, options.first + options.count, time.monotonic() + options.seconds
    while seed < end and time.monotonic() < deadline:
        for message in _from_child(batch(range(seed, min(seed + BATCH, end))), options.hang):
            if isinstance(message, int):
                seed, case = message, None
            elif isinstance(message, Case):
                case = message
            elif case:
                yield seed, case, message
            else:  # Even a crash, since only CPython and NumPy run while generating.
                yield seed, case, Verdict(SKIPPED, message.detail)
        seed += 1


def _judged(judge, case):
    with sot.utils.strict_mode_guard(True), sot.utils.min_graph_size_guard(0):
        try:
            return judge(case)
        except sot.SotError as error:
            if "instructions would have to be simulated" in str(error):  # A documented limit, past which CPython runs.
                return Verdict("too long to trace")
            return failure(type(error).__name__, re.sub(r"^\S+:\d+: ", "", str(error)))


def _shrunk(judge, case, verdict, options):
    def gist(verdict):
        return verdict.kind, verdict.kind != "mismatch" and re.sub(r"\d+", "", verdict.detail)[:30]

    def still_fails(trial):
        *_, verdicts[trial] = _from_child((_judged(judge, each) for each in [trial]), options.hang)
        return gist(verdicts[trial]) == gist(verdict)

    verdicts = {}
    if not options.shrink:
        return case, verdict
    if not still_fails(case):
        return case, verdict._replace(detail=f"{verdict.detail}\n(only after the seeds before it, or by chance)")
    case = shrink(case, still_fails, options.shrink)
    return case, verdicts[case]


def _from_child(messages, seconds):
    """Advances a generator in a child, with `seconds` of CPU for each step. If the child dies, a verdict says how."""
    reader, writer = Pipe(duplex=False)
    if not (child := os.fork()):
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds)
            for message in messages:
                writer.send(message)
                signal.setitimer(signal.ITIMER_PROF, seconds)
        except BaseException as error:
            writer.send(failure("fuzzer error", f"{error!r}\n{traceback.format_exc(-4)}"))
        finally:
            sys.stdout.flush()
            os._exit(0)
    writer.close()
    with reader:
        # Seconds are counted one by one, so that suspending the campaign is no hang.
        while any(reader.poll(1) for _ in range(IDLE_SECONDS)):
            try:
                yield reader.recv()
            except EOFError:
                break
        else:
            os.kill(child, signal.SIGKILL)
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        yield failure("hang" if status in (-signal.SIGPROF, -signal.SIGKILL) else "crash", cause)
