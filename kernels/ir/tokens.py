"""Reads one line of a graph's text, token by token."""

import re
from collections.abc import Callable
from typing import NoReturn, TypeVar

T = TypeVar("T")

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<node>%\w+) | (?P<name>@[\w.]+) | (?P<bits>0x[0-9a-f]+)
      | (?P<float>\d+\.\d+(?:e[-+]?\d+)? | \d+e[-+]?\d+ | (?:inf|nan)\b) | (?P<integer>2\*\*\d{1,3}\b | \d+)
      | (?P<word>[A-Za-z_]\w*) | (?P<string>'(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*")
      | \#.* | (?P<sign>\.\.\.|\S)
    )""",
    re.VERBOSE | re.ASCII,
)


class ParseError(ValueError):
    """The text is not that of a valid graph."""

    def __init__(self, problem: str, line: int, text: str) -> None:
        super().__init__(f"line {line}: {problem}\n    {text.strip()}")
        self.line = line


class Tokens:
    def __init__(self, text: str, line: int) -> None:
        self._text, self._line, self._at = text, line, 0
        self._tokens = [(each.lastgroup, each[each.lastgroup]) for each in _TOKEN.finditer(text) if each.lastgroup]
        self._tokens.append(("end", ""))

    @property
    def kind(self) -> str:
        """That of the next token: the name of its group in the pattern, or "end"."""
        return self._tokens[self._at][0]

    @property
    def next(self) -> str:
        return self._tokens[self._at][1]

    @property
    def is_header(self) -> bool:
        """Whether the line starts a block."""
        return self._tokens[-2][1] == ":"

    def fail(self, problem: str) -> NoReturn:
        raise ParseError(problem, self._line, self._text) from None

    def fail_for_want_of(self, wanted: str) -> NoReturn:
        self.fail(f"expected {wanted}, but " + (f"found `{self.next}`" if self.next else "the line ends"))

    def accept(self, text: str) -> bool:
        """Passes the next token if it is this one, and returns whether it was."""
        found = self.next == text
        self._at += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.fail_for_want_of(f"`{text}`")

    def take(self, kind: str, wanted: str) -> str:
        """Returns the next token, which must be of this kind. `wanted` describes it for the error."""
        if self.kind != kind:
            self.fail_for_want_of(wanted)
        self._at += 1
        return self._tokens[self._at - 1][1]

    def finish(self) -> None:
        if self.kind != "end":
            self.fail_for_want_of("the end of the line")

    def several(self, read: Callable[[], T], *stops: str) -> tuple[T, ...]:
        """Reads items with commas between them. There are none if the line ends, or one of `stops` comes first."""
        items = []
        while self.next not in ("", *stops):
            items.append(read())
            if not self.accept(","):
                break
        return tuple(items)

    def enclosed(self, brackets: str, read: Callable[[], T]) -> tuple[T, ...]:
        """Reads such items between a pair of brackets."""
        self.expect(brackets[0])
        items = self.several(read, brackets[1])
        self.expect(brackets[1])
        return items

    def integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        base, _, exponent = self.take("integer", "an integer").partition("**")
        return sign * (1 << int(exponent) if exponent else int(base))
