import subprocess
import sys

PROGRAM = """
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


def test_a_call_may_be_asked_for_during_another_while_tracing_is_on():
    assert subprocess.run([sys.executable, "-c", PROGRAM], timeout=60).returncode == 0
