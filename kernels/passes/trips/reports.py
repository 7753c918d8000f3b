"""What became of each loop, for `explain`."""

from dataclasses import dataclass, field

from sot_kernels.ir.graph import Block, Location
from sot_kernels.ir.trips import Trips


class Hindrance(Exception):
    """Something keeps a loop's trips from running together. `lines` are those of the user's code that is at fault."""

    def __init__(self, reason: str, *lines: Location) -> None:
        super().__init__(reason)
        self.reason, self.lines = reason, list(dict.fromkeys(lines))

    def to_keep(self) -> "Hindrance":
        """A copy with no traceback, whose frames would keep the user's arguments alive."""
        return Hindrance(self.reason, *self.lines)


@dataclass
class LoopReport:
    line: Location
    header: Block
    trips: Trips | None = None
    # The loops whose trips share vectors: this one, or some inside it.
    lanes: list[Location] = field(default_factory=list)
    is_partial: bool = False  # Only some of each trip's work is done together.
    numpy_seconds: float = 0  # A guess at what CPython takes for one trip, if the body has all of it.
    hindrance: Hindrance | None = None  # Why it has no body, only a partial one, or no lanes.
