"""Decides when code is compiled, and whether it stays compiled, by measuring.

CPython is the first tier, and compiling is an investment. An `Account` holds what a program may spend: a small
allowance, a share of the time that it has run, and part of what compiled code has saved. A `Unit` is a function or a
loop, which may spend from that account as it earns. Its `Contest` times compiled code against the original.

Nothing here knows of bytecode or NumPy, and every time comes from `clock`, which tests replace.
"""

from sot.policy import clock
from sot.policy.accounts import Account, Budget, Overdraft, Unit
from sot.policy.contests import Contest

__all__ = ["Account", "Budget", "Contest", "Overdraft", "Unit", "clock"]
