"""Keeps what belongs to a code object, so that a new wrapper or closure need not be traced again."""

import collections
import types
import weakref
from collections.abc import Hashable
from dataclasses import dataclass, field

from sot.policy import Account
from sot.runtime.builds import Build
from sot.runtime.versions import Version
from sot.tracer.hints import History

MOST_VERSIONS = 16


@dataclass
class Draft:
    """What the tracer knows of one site, and the build that is under way there."""

    history: History
    build: Build | None = None
    finished: int = 0  # Builds.


@dataclass
class Stock:
    """What all wrappers of the code share at one site. Guards make any version right for whoever it fits."""

    versions: collections.deque[Version] = field(default_factory=lambda: collections.deque(maxlen=MOST_VERSIONS))
    draft: Draft | None = None  # Used under the policy only, so that `always` does not depend on other wrappers.


class Shelf:
    def __init__(self, code: types.CodeType) -> None:
        self.code = code  # Its id is in the key.
        self.stocks: dict[Hashable, Stock] = collections.defaultdict(Stock)
        self.account: Account | None = None  # Of the wrappers that the user has put on this code.


# A version holds its code, so a shelf cannot simply live as long as that. It lives while a wrapper uses it, and the
# latest few outlive their wrappers.
_shelves: weakref.WeakValueDictionary[Hashable, Shelf] = weakref.WeakValueDictionary()
_recent: collections.deque[Shelf] = collections.deque(maxlen=128)


def shelf_of(code: types.CodeType, options: Hashable) -> Shelf:
    if (shelf := _shelves.get((id(code), options))) is None:
        shelf = _shelves[id(code), options] = Shelf(code)
        _recent.append(shelf)
    return shelf


def clear() -> None:
    _shelves.clear()
    _recent.clear()
