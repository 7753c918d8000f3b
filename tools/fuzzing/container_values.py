"""Lists the classes and the data that container programs work on, and the ways in which that data is spoiled."""


def alternatives(text: str) -> list[str]:
    """Splits a table whose entries are separated by ` | ` or by line ends."""
    return [each.strip() for line in text.strip().splitlines() for each in line.split(" | ")]


# Each world runs this for itself, since programs write to the classes.
PRELUDE = """
import bisect, collections, dataclasses, heapq, itertools, math, operator, random
from collections import Counter, OrderedDict, defaultdict, deque
import numpy as np
log = []
Pair = collections.namedtuple("Pair", "first second")
class Plain:
    scale = 2
    def __init__(self, v, w=0.5, link=None):
        self.v, self.w, self.link, self.items = v, w, link, [v]
    def bump(self, by):
        self.v += by
        return self.v
    @property
    def twice(self):
        return self.v * 2
    @twice.setter
    def twice(self, value):
        self.v = value // 2
class Child(Plain):
    scale = 3
    def bump(self, by):
        self.w += 1
        return super().bump(-by)
class Slotted:
    __slots__ = ("v", "w", "link", "items")
    scale, __init__, bump, twice = 4, Plain.__init__, Plain.bump, Plain.twice
@dataclasses.dataclass
class Data:
    v: int
    w: float = 0.5
    link: object = dataclasses.field(default=None, compare=False)
    items: list = dataclasses.field(default_factory=lambda: [1])
    scale, bump, twice = 5, Plain.bump, Plain.twice
class Key:
    def __init__(self, v):
        self.v = v
    def __eq__(self, other):
        log.append("eq")
        return self.v == getattr(other, "v", other)
    def __lt__(self, other):
        log.append("lt")
        return self.v < getattr(other, "v", other)
    def __gt__(self, other):
        log.append("gt")
        return self.v > getattr(other, "v", other)
    def __hash__(self):
        log.append("hash")
        return hash(self.v)
    def __repr__(self):
        return "Key"
class Whole(int):
    def __add__(self, other):
        log.append("add")
        return int(self) + other + 1
class Listed(list):
    def __getitem__(self, at):
        log.append("item")
        return super().__getitem__(at)
    def append(self, item):
        self.insert(0, item)
class Lenient(dict):
    def __missing__(self, key):
        log.append("missing")
        return 7
def chain(cls, values, link=None):
    for v in values:
        link = cls(v, 0.25, link)
    return link
def ints(r, n, low=0):
    return [r.randrange(low, n or 1) for _ in range(n)]
def floats(r, n):
    return [r.randrange(-40, 99) / 4 for _ in range(n)]
def words(r, n):
    return ["".join(r.choices("abc", k=r.randint(1, 3))) for _ in range(n)]
"""

# What a variable holds when it comes from outside. `r` is a seeded generator and `C` is the program's class.
GIVEN = {
    name: alternatives(text)
    for name, text in {
        "k": "3 | 0 | r.randrange(n + 1)",
        "m": "1 | 1000 | r.randrange(9)",
        "x": "0.5 | r.random() | np.float64(1.5)",
        "acc": "0 | 0.0",
        "best": "None",
        "xs": "ints(r, n) | ints(r, n) | sorted(ints(r, n)) | ints(r, n, -n) | list(np.array(ints(r, n), int))",
        "ys": "ints(r, n) | list(range(n)) | [v * 1000 for v in ints(r, n)] | ints(r, 4)",
        "fs": "floats(r, n) | [r.random() for _ in range(n)] | list(np.array(floats(r, n))) | [0, *floats(r, n)]",
        "ps": "list(zip(ints(r, n), floats(r, n))) | list(map(Pair, ints(r, n), floats(r, n)))",
        "h": "sorted(zip(floats(r, n), ints(r, n))) | [(0.0, 0)] | sorted(zip(ints(r, n), ints(r, n)))",
        "gs": "[ints(r, r.randint(1, 5)) for _ in range(n)] | [ints(r, 3) for _ in range(n)] | [ints(r, 3)] * n",
        "a": "np.array(floats(r, n)) | np.array(floats(r, 2 * n))[::2] | np.array(floats(r, n), np.float32)",
        "ia": "np.array(ints(r, n), int) | np.array(ints(r, n), np.int32)",
        "ar": """[np.array(floats(r, r.randint(1, 5))) for _ in range(n)] | list(np.ones((n, 3)))
            (lambda base: [base[v : v + 2 + v % 3] for v in ints(r, n)])(np.arange(n + 5.0))
            list(np.ones((2, n)).T)""",
        "os": """[C(v) for v in ints(r, n)] | [C(v, v / 4, C(1)) for v in ints(r, n)]
            r.choices([C(1), C(2), C(3)], k=n) | [r.choice([C, Child])(v) for v in ints(r, n)]""",
        "o": "C(1) | C(2, 0.5, C(3))",
        "head": "chain(C, [1, *ints(r, n)]) | chain(C, [1, 2], chain(Child, ints(r, n)))",
        "d": """dict(enumerate(ints(r, n))) | dict(enumerate(ints(r, n))) | defaultdict(int, enumerate(ints(r, n)))
            Counter(ints(r, n)) | dict(zip(ints(r, n), ints(r, n)))""",
        "e": "{} | dict(enumerate(ints(r, n))) | {0: 1, 1: 2} | OrderedDict(enumerate(ints(r, n)))",
        "dd": "defaultdict(list) | defaultdict(list, {v: [v] for v in ints(r, n)}) | defaultdict(lambda: [0])",
        "c": "Counter() | Counter(ints(r, n)) | defaultdict(int)",
        "td": "{} | {(v % 4, v % 3): v / 4 for v in ints(r, n)} | defaultdict(float)",
        "sd": "{} | dict(zip(words(r, n), ints(r, n))) | {'a': 1, 'v': 2} | Counter(words(r, n))",
        "s": "set(ints(r, n)) | set() | {v * 37 for v in ints(r, n)}",
        "u": "set(ints(r, n)) | {1, 8, 16} | set(range(n))",
        "q": "deque(ints(r, n)) | deque([0]) | deque(ints(r, n), 5)",
        "t": "tuple(ints(r, n)) | (1, 2, 3)",
        "w": """' '.join(words(r, n // 2 + 1)) | ''.join(r.choices('ab1 \\xe9', k=n))
            ''.join(r.choices('a\\u20ac', k=n))""",
        "ws": "words(r, n)",
        "b": "bytes(ints(r, n)) | r.randbytes(n) | bytearray(r.randbytes(n))",
        "ks": "[Key(v) for v in ints(r, n)]",
    }.items()
}

# What a variable holds when the function makes it.
MADE = {
    name: alternatives(text)
    for name, text in {
        "k": "0 | 1 | n",
        "m": "0 | 7",
        "x": "0.0 | 1.5 | 0",
        "acc": "0",
        "best": "None",
        "xs": "list(range(n)) | [v * 7 % n for v in range(n)] | [0] * n | [3, 1, 2] | [1]",
        "ys": "[] | [0] | [1] * n | [2, 0, 1] | list(range(20))",
        "fs": "[0.5] | [v / 4 for v in range(n)] | [0.0] * n | [0] * n",
        "ps": "[(1, 0.5)] | [(v % 5, v / 2) for v in range(n)] | [Pair(v, 0.5) for v in range(n)]",
        "h": "[] | [(0.0, 0)] | [(0, 0)]",
        "gs": "[[v] for v in range(n)] | [[0] * 3 for _ in range(n)] | [[1, 2]] * n | [[1], [2, 3]]",
        "a": "np.zeros(n) | np.arange(n) / 4",
        "ia": "np.arange(n) | np.zeros(n, int)",
        "ar": "[np.ones(2)] | [np.ones(v % 3 + 1) for v in range(n)]",
        "os": "[C(v) for v in range(n)] | [C(1)] | [C(1), Child(2)]",
        "o": "C(0) | C(1, 0.0, C(2))",
        "head": "C(0) | chain(C, range(n + 1))",
        "d": "{v: v % 7 for v in range(n)} | dict.fromkeys(range(n), 0) | defaultdict(int) | {0: 1}",
        "e": "{} | {1: 2}",
        "dd": "defaultdict(list)",
        "c": "Counter() | defaultdict(int) | Counter(v % 3 for v in range(n))",
        "td": "{} | {(0, 0): 1.0}",
        "sd": "{} | {'a': 0} | defaultdict(int)",
        "s": "set() | {0} | set(range(n)) | {64, 8, 0, 16}",
        "u": "set() | {v * 9 for v in range(n)}",
        "q": "deque() | deque([0]) | deque(range(n)) | deque([1], maxlen=4)",
        "t": "(1, 2) | tuple(range(n))",
        "w": "'ab c' | 'abc' * n",
        "ws": "['a'] | [str(v) for v in range(n)]",
        "b": "b'abc' | bytearray(n)",
        "ks": "[Key(v % 5) for v in range(n)] | [Key(1)]",
    }.items()
}

# One of these statements may run before a call. ODD is a value of the wrong sort, and AT is a place in the middle.
ODD = alternatives("""
    None | 2.5 | 2.0 | True | 'a' | 2**63 - 1 | -2**63 | 2**62 | 2**64 | 2**53 + 1 | 10**400 | math.nan | math.inf
    -0.0 | 0 | -1 | 1000 | np.float64(2) | np.int64(3) | np.float32(0.5) | np.uint8(200) | np.True_ | Key(2) | Whole(3)
    (1, 2) | [1]
""")
SPOILERS = alternatives("""
    xs[AT] = ODD | xs[AT] = ODD | ys[-1] = ODD | fs[AT] = ODD | fs[AT] = ODD | k = ODD | m = ODD | x = ODD | acc = ODD
    del xs[AT:] | xs.clear() | fs.clear() | xs = tuple(xs) | xs = Listed(xs) | xs = deque(xs) | xs = np.array(xs)
    ys = xs | ys = xs | fs = xs | gs[AT] = xs | gs[0] = ys | dd[1] = xs | o.items = xs | os[AT].items = ys | ys = gs[1]
    ps[AT] = (ODD, 1.0) | ps[AT] = (1, ODD) | ps[AT] = (1, 2, 3) | ps[AT] = [1, 2.0] | ps[AT] = ODD | h = ps
    h[-1] = (ODD, 1) | h[AT] = (h[0][0], ODD) | h[AT] = ODD | h.reverse() | h.clear()
    gs[AT] = [] | gs[AT] = ODD | gs[AT][0] = ODD | gs[AT] = (1, 2) | gs[AT] = gs[0] | gs[AT] = Listed([1, 2, 3])
    ar[AT] = a | ar[AT] = a[::-1] | ar[AT] = np.arange(3) | ar[AT] = np.ones((2, 2)) | ar[AT] = np.ones(0)
    ar[AT] = ODD | ar[AT].flags.writeable = False | a = ar[1] | a[AT] = math.nan | ia[AT] = 1000 | ar[AT] = [1.0, 2.0]
    os[AT] = o | os[AT] = o | o = os[AT] | os[AT] = ODD | os[AT].v = ODD | os[AT].w = ODD | del os[AT].v
    os[AT].scale = 9 | os[AT] = Slotted(1) | os[AT] = Data(1) | os[AT].__class__ = Child | os[AT].bump = abs
    vars(os[AT]) | C.scale = ODD | C.bump = lambda self, by: by | C.w = property(lambda self: 1.5) | o.v = ODD
    o.link = o | del o.w | C.__getattr__ = lambda self, name: 1 | C.__bool__ = lambda self: self.v > 2
    C.__eq__ = lambda self, other: True | sd = vars(o) | sd = vars(os[AT]) | head.link.link = o | o = head.link
    head.link.link.v = ODD | os[AT] = head | head.link.link = ODD | best = o | o.link = head
    e = d | e = d | c = d | d[AT] = ODD | d[ODD] = 1 | del d[AT] | d.clear() | d = Lenient(d) | d = OrderedDict(d)
    d[Key(d.pop(AT) * 0 + AT)] = 1 | d[float(d.pop(AT) * 0 + AT)] = 1 | c[1] = ODD | c[Key(2)] = 1 | e[1] = ODD
    dd.default_factory = None | dd.default_factory = lambda: log.append(0) or [] | dd[2] = ODD | dd[1] = dd[2]
    td[1, 1] = ODD | td[1.0, ODD] = 2.0 | td[Key(1), 1] = 2.0 | sd['a'] = ODD | sd[ODD] = 1
    u = s | u = s | s.add(ODD) | s = frozenset(s) | u.add(ODD) | s.clear() | q[AT] = ODD | q.clear() | q = deque(q, 3)
    t = (*t[:AT], ODD, *t[AT:]) | t = () | t = xs | w = '' | w += '\\U0001f600' | w = w.encode() | ws[AT] = ODD
    ws[AT] = '' | ws[AT] = '\\u20ac' | b = b'' | b = list(b) | ks[AT] = ODD | ks[AT].v = ODD | xs = log
""")
