"""A call of one of the standard library's plain callables does not break a compiled loop."""

import array
import binascii
import hashlib
import heapq
import io
import math
import random
import re
import statistics
import struct
import sys
import time
import unicodedata
import zlib
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls, each_of

LINES = [f"user{i % 7} took {i * 13} ms" if i % 5 else "noise" for i in range(40)]
NUMBERS = list(range(1, 41))
ENTRY = re.compile(r"(?P<who>\w+) took (\d+)( s)?")
MATCH = ENTRY.match
TABLE = str.maketrans("use", "abc", "k")
RECORD = struct.Struct("<Hd")
START = date(2024, 2, 1)


ON_TEXT = {
    "groups": lambda s: m.groups() if (m := ENTRY.match(s)) else None,
    "group": lambda s: m and (m["who"], int(m.group(2)), m.span(), m.end()) if (m := MATCH(s)) else 0,
    "groupdict": lambda s: m.groupdict()["who"] if (m := ENTRY.search(s)) else "",
    "sub": lambda s: re.sub(r"(\d)", r"<\1>", s, count=2),
    "flags": lambda s: bool(re.match("USER", s, re.IGNORECASE)),
    "findall": lambda s: [len(word) for word in re.findall(r"[a-z]+", s)],
    "finditer": lambda s: [m.start() for m in re.finditer(r"\d", s)],
    "split": lambda s: re.compile(r"\s+").split(s),
    "translate": lambda s: s.translate(TABLE),
    "format": lambda s: f"{s:>5}{len(s)}",
    "crc": lambda s: zlib.crc32(s.encode()) + len(binascii.hexlify(s.encode())),
    "digest": lambda s: hashlib.sha256(s.encode()).hexdigest()[:8],
    "normalize": lambda s: unicodedata.normalize("NFD", s + "é") + unicodedata.category(s[0]),
    "hash": lambda s: hash((s, 1)) % 7,
    "bytes": lambda s: bytes(b ^ 5 for b in s.encode()),
    "join": lambda s: b"-".join(word.encode() for word in s.split()),
    "bytearray": lambda s: sum(bytearray(s.encode())[1:]),
}
ON_INTS = {
    "bits": lambda n: n.bit_length() + n.bit_count() + (n / 2).is_integer(),
    "to_bytes": lambda n: int.from_bytes(n.to_bytes(2, "little"), "big"),
    "pow": lambda n: pow(n, 65537, 1009),
    "struct": lambda n: RECORD.unpack(struct.pack("<Hd", n, n / 3)),
    "date": lambda n: ((day := START + timedelta(days=n)).month, day.weekday(), (day - START).days, day > START),
    "date_text": lambda n: f"{date(2020, 1 + n % 12, 3):%b} {date.fromordinal(n)}",
    "datetime": lambda n: (datetime(2020, 1, 1, tzinfo=UTC) + n * timedelta(hours=5)).isoformat(),
    "strptime": lambda n: datetime.strptime(f"2020-01-{1 + n % 28}", "%Y-%m-%d").day,
    "decimal": lambda n: str(round(Decimal(n) / 7 + Decimal("0.5"), 2)),
    "fsum": lambda n: math.fsum(0.1 * k for k in NUMBERS if k < n),
    "dist": lambda n: math.dist(NUMBERS[:n], NUMBERS[-n:]),
    "statistics": lambda n: (statistics.mean(NUMBERS[:n]), statistics.median(NUMBERS[:n])),
    "nsmallest": lambda n: heapq.nsmallest(3, NUMBERS[:n], key=lambda k: k * 7 % 5),
    "nlargest": lambda n: heapq.nlargest(2, (k % 9 for k in NUMBERS[:n])),
    "clock": lambda n: time.perf_counter() <= time.perf_counter(),
    "generator": lambda n: random.Random(n).randint(1, 100),
}


@pytest.mark.parametrize("name", ON_TEXT)
def test_on_text(name):
    assert_same(each_of(ON_TEXT[name]), LINES)


@pytest.mark.parametrize("name", ON_INTS)
def test_on_ints(name):
    assert_same(each_of(ON_INTS[name]), NUMBERS)


@pytest.mark.parametrize(
    ("function", "odd"),
    [
        (lambda n: date(2023, 2, n % 28 + 1 if n else 30), 0),
        (lambda n: n.to_bytes(1, "big"), 256),
        (lambda n: pow(n, -1, 41), 82),
        (lambda n: struct.pack("B", n), -1),
        (lambda n: bytes(k + n for k in NUMBERS), 250),
        (lambda n: statistics.mean(NUMBERS[:n]), 0),
        (lambda n: START + timedelta(days=n), "x"),
    ],
)
def test_errors_are_cpythons(function, odd):
    assert_same_calls(each_of(function), (NUMBERS,), ([*NUMBERS, odd],), breaks=None)


def test_a_text_that_is_no_number_is_caught():
    def counting(text):
        try:
            return float(text)
        except ValueError:
            return 0.0

    def telling(text):
        try:
            return int(text)
        except ValueError as error:
            return str(error)

    texts = [line.split()[-1] if n % 3 else str(n) for n, line in enumerate(LINES)]
    assert_same(each_of(counting), texts)
    assert_same(each_of(telling), texts, breaks=None)


def test_a_long_text_is_split_by_the_graph():
    assert_same(lambda text: [len(line) for line in text.splitlines()], "\n".join(LINES * 3))


def test_dates_are_keys_and_sort():
    def f(numbers):
        counts, moments = {}, []
        for n in numbers:
            day = START + timedelta(n % 6)
            counts[day] = counts.get(day, 0) + 1
            moments.append((datetime(2020, 1, 1, n * 7 % 24), n))
        return counts, sorted(moments)

    assert_same(f, NUMBERS)


def test_the_users_time_zone_is_asked_in_order():
    log = []

    class Zone(tzinfo):
        def utcoffset(self, moment):
            print(len(log))
            return timedelta(0)

        def __deepcopy__(self, memo):
            return self

    def f(moments):
        log.clear()
        for moment in moments:
            log.append(moment.utcoffset())
        return len(log)

    plain = [datetime(2020, 1, 1, tzinfo=UTC)] * 30
    assert_same_calls(f, (plain,), ([*plain, datetime(2020, 1, 1, tzinfo=Zone()), *plain],), breaks=None)


def test_writes_are_made_once_though_a_later_check_fails():
    def f(numbers, out, values):
        total = 0
        for n in numbers:
            out.append(7)
            out[0] = len(out)
            out += b"ab"
            values.append(values[-1] + 1)
            total += n
        return total

    given = bytearray(1), array.array("d", [0.5])
    assert_same_calls(f, (NUMBERS, *given), ([*NUMBERS, 2**70, 1], *given), ([*NUMBERS, None], *given), breaks=None)
    assert_same(f, NUMBERS, *given)


def test_writes_to_a_stream_keep_their_place_among_prints():
    def f(numbers):
        for n in numbers:
            print(n)
            sys.stdout.write("and ")
            print(sys.stdout.tell())

    assert_same(f, NUMBERS, breaks=None)


def test_objects_made_in_the_loop():
    def f(n):
        text, digest, values = io.StringIO(), hashlib.md5(), array.array("i")
        for k in range(n):
            text.write(str(k))
            digest.update(b"x")
            values.append(k)
        return text.getvalue(), digest.hexdigest(), sum(values)

    assert_same(each_of(f), NUMBERS)


def test_an_array_sees_writes_to_the_bytearray_that_it_views():
    def f(n):
        raw = bytearray(4)
        view = np.frombuffer(raw, np.uint8)
        total = 0
        for k in range(n):
            raw[0] = k
            total += int(view.sum())
        return total

    assert_same(f, 50, breaks=None)


def test_a_call_outside_any_loop_is_a_break():
    assert_same(lambda a, s: (a + 1, ENTRY.findall(s)), np.ones(3), LINES[1], breaks=1)
