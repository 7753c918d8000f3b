import subprocess
import sys

NESTED = """
import sys, time
from sot.watching import pending

done = []

def last():
    done.append(True)

def first():
    sys.settrace(lambda *_: None)
    pending.call_in_main_thread(last)
    (lambda: None)()

pending.call_in_main_thread(first)
while not done:
    time.sleep(0.001)
"""

LONG_WAIT = """
import functools, sys, threading, time
from sot.watching import pending

done = []
note = functools.partial(done.append, True)

def ask():
    while True:
        pending.call_in_main_thread(note)
        time.sleep(0.0002)

def slow_tracer(*_):
    time.sleep(0.001)

threading.Thread(target=ask, daemon=True).start()
sys.settrace(slow_tracer)
time.sleep(3.2)
sys.settrace(None)
assert done
"""

INTERRUPTED = """
import time
from sot.watching import pending

def stopped(self):
    raise KeyboardInterrupt

done, run = [], pending._Runner.__bool__
pending._Runner.__bool__ = stopped
try:
    pending.call_in_main_thread(lambda: done.append(1))
    while True:
        time.sleep(0.001)
except KeyboardInterrupt:
    pending._Runner.__bool__ = run
while 2 not in done:
    pending.call_in_main_thread(lambda: done.append(2))
    time.sleep(0.001)
assert done[0] == 1
"""


def succeeds(program):
    return subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0


def test_a_call_may_be_asked_for_during_another_while_tracing_is_on():
    assert succeeds(NESTED)


def test_calls_may_be_asked_for_all_through_a_long_wait_while_tracing_is_on():
    assert succeeds(LONG_WAIT)


def test_calls_go_on_after_ctrl_c_has_stopped_one_at_its_start():
    assert succeeds(INTERRUPTED)
