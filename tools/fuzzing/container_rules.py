"""Holds the grammar of container programs. A rule's simple forms come before its `...`, and the others after it."""

from .container_values import alternatives

_TEXT = {
    "int": """i | i | i | j | k | m | 1 | 2 | n | i % 5 | ...
        <ints>[<at>] | <ints>[<at>] | xs[i % len(xs)] | ys[<int> % len(ys)] | len(<sized>) | t[<at>] | q[0] | q[-1]
        ia[<at>] | (<int> + <int>) | (<int> - <int>) | <int> * 3 | <int> % 7 | <int> // 2 | (<int> ^ <int>) | -<int>
        abs(<int>) | <int> // <int> | <int> % <int> | (<int> << 58) | <int> * 6364136223846793005
        (<int> if <test> else <int>) | <table>[<key>] | <table>.get(<key>, 0) | <table>.get(<key>, <int>)
        <table>.pop(<key>, -1) | c[<key>] | <table>.setdefault(<key>, <int>) | sd.get(<str>, 0) | ps[<at>][0] | h[0][1]
        gs[<at>][0] | gs[<at>][-1] | <object>.v | <object>.v | <object>.scale | <object>.twice | <object>.bump(<int>)
        getattr(<object>, 'v', 0) | min(<int>, <int>) | max(<int>, <int>) | sum(<each>) | max(<each>, default=0)
        min(<each>) | int(<float>) | max(<each>, key=<order>) | min(<each>, key=<order>, default=-1)
        next(iter(<each>), -1) | round(<float>) | <ints>.count(<int>) | <ints>.index(<int>) | <ints>.pop()
        <ints>.pop(0) | q.popleft() | s.pop() | next(it, 0) | bisect.bisect(<ints>, <int>)
        bisect.bisect_left(fs, <float>) | bisect.bisect(ks, <int>) | heapq.heappop(xs) | heapq.heappushpop(xs, <int>)
        heapq.heapreplace(ys, <int>) | ord(w[<at>]) | b[<at>] | w.find(<str>) | len(<str>) | w.count(<str>)
        random.randrange(<int> + 1) | random.randint(0, 9) | random.choice(<ints>) | int(<test>) | g(<int> % 6)
        g(i % 4) | g(i) | other(<int> % 5) | depth(<object>) | max(d, key=d.get) | min(ks).v | ks.index(<int>)
        random.getrandbits(7) | sum(<test> for j in <each>) | hash(<int>) | len(set(<each>)) | ks.count(Key(<int>))""",
    "at": "i | i | i | j | 0 | -1 | i % 3 | i - 1 | ... | <int> % n | <int> % 3 | <int> | i + 1 | -i | i // 2 | xs[i]",
    "key": "i | i | j | i % 5 | 1 | ... | <int> | <int> % 9 | <int> | float(i) | ks[i] | i % 2 == 0 | ia[i]",
    "float": """x | y | y | 0.5 | i / 4 | ...
        fs[<at>] | fs[<at>] | a[<at>] | ps[<at>][1] | <object>.w | (<float> + <float>) | (<float> - <int>)
        <float> * 0.5 | <float> / <int> | <int> / <float> | <int> / <int> | <float> % 3 | abs(<float>)
        math.sqrt(<float>) | float(<int>) | round(<float>, 1) | round(<float> / 7, i % 4) | min(<float>, <float>)
        max(<float>, <int>) | sum(fs) | max(fs) | sum(<float> for j in <each>) | min(fs[:5])
        td.get((<key>, <key>), 0.0) | td[i % 4, i % 3] | fs.pop() | h[0][0] | <array>[0] | <array>[-1] | <array>.max()
        random.random() | random.uniform(0, <float>) | acc | (<float> if <test> else <int>) | heapq.heappop(h)[0]
        max(ps, key=lambda v: v[1])[1] | math.fsum(fs)""",
    "test": """i % 2 | i % 3 == 0 | i > 10 | i == 17 | j < k | ...
        <int> < <int> | <int> == <int> | <float> < <float> | <float> >= <int> | <int> % 2 | <sized> | not <sized>
        <key> in <table> | <key> not in <table> | <key> in <set> | <key> not in <set> | <int> in <ints> | <int> in q
        <float> in fs | <pair> in ps | (<key>, <key>) in td | <str> in sd | <str> in w | <str> in ws | <int> in t
        (<test> and <test>) | (<test> or <test>) | any(<test> for j in <each>) | all(<test> for j in <each>)
        <object> is <object> | <object>.link is None | <object>.link | best is None | isinstance(<object>, Child)
        <object> in os | <object> == <object> | <ints> == <ints> | <ints> < <ints> | <ints> is <ints> | <pair> < <pair>
        <pair> == <pair> | <str> == <str> | <str> < <str> | <str>.isalpha() | w.startswith(<str>, i) | <set> <= <set>
        ks[<at>] < ks[<at>] | Key(<int>) in ks | random.random() < 0.5 | type(<any>) is int | d == e
        s.isdisjoint(<each>) | isinstance(<any>, float) | <table>.get(<key>) is None | <int> in d.values()
        hasattr(<object>, 'extra')""",
    "ints": "xs | xs | ys | ... | xs | ys | gs[<at>] | <object>.items | dd[<key>] | (xs if <test> else ys)",
    "list": """[] | [i] | [i, j] | ... | <ints>[<at>:] | <ints>[:<at>] | <ints>[::-1] | <ints>[i:i + 3] | <ints>[::2]
        <ints> | list(<each>) | sorted(<each>) | sorted(<each>, key=<order>)
        sorted(<each>, key=<order>, reverse=True) | [<int>] * 3 | [<int> for j in <each>]
        [j for j in <each> if <test>] | <ints>[:3] + <ints>[-2:] | <ints>.copy() | [*<each>, <int>]
        heapq.nsmallest(3, <each>) | random.sample(<ints>, 2) | [v for row in gs[:4] for v in row] | ia[:i].tolist()""",
    "each": """xs | xs | ys | range(n) | range(i % 4) | ... | <ints> | <ints> | <list> | <set> | <table>
        <table>.values() | q | t | b | reversed(<ints>) | (<int> for j in <each>) | (j for j in <each> if <test>)
        map(<order>, <each>) | produce(<int>) | filter(None, <each>) | itertools.islice(<each>, 1, 25)
        itertools.chain(<each>, <each>) | ia | reversed(q) | itertools.accumulate(<each>)
        itertools.takewhile(lambda v: v < 15, <each>) | itertools.islice(it, 3) | reversed(d)
        itertools.islice(itertools.cycle(<each>), 30) | itertools.dropwhile(lambda v: v < 5, <each>) | map(len, gs)
        itertools.chain.from_iterable(gs) | itertools.compress(<each>, <each>) | map(operator.add, <each>, <each>)""",
    "order": """abs | lambda v: -v | lambda v: v % 3 | ... | lambda v: <table>.get(v, 0) | lambda v: log.append(v) or v
        lambda v: v + <int>""",
    "object": """p | p | o | os[i] | ... | os[<at>] | os[<at>] | head | (<object>.link or o) | C(<int>) | (best or o)
        max(os, key=lambda v: v.v)""",
    "table": "d | d | e | c",
    "set": """s | s | u | ... | s | (s & u) | (s - u) | s.union(<each>) | (s ^ u) | set(<each>)
        {<int> for j in <each>} | frozenset(<ints>)""",
    "sized": "xs | ys | d | e | s | q | h | os | fs | w | ws | t | ps | dd | ... | <ints> | <set> | <list>",
    "pair": "(i, y) | (j, 0.5) | ... | (<int>, <float>) | ps[<at>] | Pair(<int>, <float>) | divmod(<int>, 3) | min(ps)",
    "array": "ar[i] | row | ... | ar[<at>] | a[i:i + 2] | ar[<at>][::-1] | (ar[<at>] * 2) | np.full(2, <float>)",
    "str": """z | z | 'a' | 'v' | ws[i] | w[i] | ... | ws[<at>] | w[<at>] | w[i:i + 2] | str(<int>) | (<str> + 'b')
        <str>.upper() | <str>[::-1] | <str>.strip() | f'{<int>}:{<str>}' | chr(97 + <int> % 3) | ''.join(ws[:3])
        <str>.replace('a', 'bb') | '%d' % <int> | f'{<float>:.1f}' | ''.join(sorted(<str>)) | max(ws, key=len)
        <str> * 2 | b[i:i + 2].hex()""",
    "any": """<int> | <float> | <object> | <pair> | <str> | <ints> | None | <test> | <list> | <array>
        <table>.get(<key>) | best""",
    "statement": """k += <int> | k = <int> | m = (m * 31 + <int>) % 1009 | m = m * 5 + <int> | j = <int>
        k, m = m, <int> | k += <test> | x += <float> | x = <float> | y = <float> | acc += <int> | acc += <float>
        acc = max(acc, <float>) | z = <str> | <ints>.append(<int>) | ys.append(<int>) | <ints>[<at>] = <int>
        <ints>[<at>] += <int> | xs[i], xs[j] = xs[j], xs[i] | <ints>.insert(<at>, <int>) | <ints>.extend(<list>[:3])
        <ints>.remove(<int>) | del <ints>[<at>] | <ints>.reverse() | <ints>.sort() | <ints>.sort(key=<order>)
        <ints>[i:i + 2] = <list>[:3] | del <ints>[i:i + 2] | ys += [<int>] | ys.clear() | ys = <list>[:50]
        xs, ys = ys, xs | ys = <ints> | j, *ys = <ints> | j, k = <ints>[:2] | ys.extend(<int> for j in range(2))
        bisect.insort(<ints>, <int>) | heapq.heappush(<ints>, <int>) | heapq.heapify(<ints>) | random.shuffle(<ints>)
        fs.append(<float>) | fs[<at>] = <float> | fs[<at>] += <float> | fs.sort() | fs[<at>] = <int>
        bisect.insort(fs, <float>) | ps.append(<pair>) | j, y = <pair> | ps[<at>] = <pair> | ps.sort()
        ps.sort(key=operator.itemgetter(1)) | j, y = ps.pop() | heapq.heappush(h, (<float>, <int>))
        y, j = heapq.heappop(h) | heapq.heapreplace(h, (<float>, i)) | heapq.heapify(h)
        heapq.heappush(ks, Key(<int>)) | heapq.heappop(ks) | ks.sort() | ks.remove(<int>)
        heapq.heappush(h, (i % 3, <object>)) | gs.append(<list>) | gs[<at>] = <list> | gs[<at>][0] += <int>
        gs.sort(key=len) | gs.sort() | ys = gs.pop() | a[<at>] = <float> | a[<at>] += 1 | ia[<at>] = <int>
        ar.append(<array>) | <array>[0] = <float> | ar[<at>] += 1 | row = <array> | ar[<at>] = <array> | <array>[:] = i
        row = row + 1 | fs.extend(<array>) | <object>.v = <int> | <object>.v += <int> | <object>.w += <float>
        <object>.link = <object> | <object>.link = None | <object>.bump(<int>) | <object>.twice = <int>
        <object>.items = <list> | <object>.extra = <any> | C.scale += 1 | p = <object> | o = <object> | best = <object>
        head = C(<int>, <float>, head) | head = head.link or head | del <object>.w | os.append(<object>)
        os[<at>] = <object> | p = os.pop() | os.sort(key=lambda v: v.v) | os.remove(<object>)
        best = p if best is None or p.v > best.v else best | os = [v for v in os if v.v != <int>]
        setattr(<object>, <str>, i) | <table>[<key>] = <int> | <table>[<key>] += <int> | d[j] = d.get(j, 0) + 1
        del <table>[<key>] | <table>.pop(<key>, None) | e.update(d) | d.update({<key>: <int>})
        j, k = <table>.popitem() | e = dict(d) | e = d.copy() | e.clear() | d, e = e, d
        e = {j: <int> for j in <each>} | c[<key>] += 1 | c.update(<each>) | c = Counter(<each>)
        out.append(c.most_common(2)) | dd[<key>].append(<int>) | dd.setdefault(<key>, []).append(i)
        td[<key>, <key>] = <float> | td[<pair>] = y | sd[<str>] = <int> | sd[z] = sd.get(z, 0) + 1 | sd.pop(<str>, 0)
        e = dict(zip(<each>, <each>)) | s.add(<key>) | u.add(<int>) | s.discard(<key>) | s.remove(<key>)
        s.update(<each>) | s -= <set> | u = <set> | s &= <set> | s ^= {<int>} | s.add(<pair>) | u = s.copy()
        s.clear() | u.add(<str>) | q.append(<int>) | q.appendleft(<int>) | j = q.popleft() | q.pop() | q.rotate(<int>)
        q.extend(<list>[:2]) | q[<at>] = <int> | t = (*t[-3:], <int>) | t += (<int>,) | t = tuple(<each>)[:30]
        w += <str>[:2] | ws.append(<str>) | ws.sort() | ws = w.split() | b[<at>] = <int> | b += bytes([i])
        out.append(<any>) | out.append(<any>) | out.append(<any>) | print(<int>, <str>) | <ints>[<at>] = <any>
        <table>[<key>] = <any> | <object>.w = <any> | assert <test>, <int> | g(<int> % 5) | log.append(<int>)""",
    "loop": """for i in range(n): | for i in range(n): | for i in range(n): | for i in range(20):
        for i in range(len(<sized>)): | for i in range(n - 1, -1, -1): | for i in <each>:
        for i, j in enumerate(<each>): | for i, j in enumerate(<ints>): | for i, j in zip(<each>, <each>):
        for i, y in enumerate(fs): | for i, y in ps: | for i, (j, y) in enumerate(ps): | for i, p in enumerate(os):
        for p in os: | for p in reversed(os): | for i, j in <table>.items(): | for i in <set>:
        for i, j in sorted(<table>.items()): | for i, ys in enumerate(gs): | for i, ys in dd.items(): | for i in it:
        for i, z in enumerate(ws): | for i, z in enumerate(w): | for z in w.split(): | for z, j in sd.items():
        for i in q: | for (i, j), y in td.items(): | for i, row in enumerate(ar): | for i, y in zip(<each>, a):
        for i in produce(n): | for i, j in itertools.pairwise(<each>):
        for i, j in itertools.product(range(5), <ints>[:5]): | for p in walk(head):
        for i, j in itertools.combinations(<ints>[:7], 2):
        for i, j in itertools.zip_longest(<each>, <each>, fillvalue=0): | for i, j in zip(<each>, <each>, strict=True):
        for i, _ in itertools.groupby(<each>):""",
    "inner": """for j in <each>: | for j in <ints>: | for j in range(i % 5): | for y in <array>: | for z in <str>:
        for p in os[:i]:""",
    "error": """(IndexError, KeyError) | (LookupError, ValueError, ArithmeticError)
        (TypeError, AttributeError, LookupError)""",
}
RULES = {name: alternatives(text) for name, text in _TEXT.items()}

# One space is one level of indentation. LOOP is a block in which `break` and `continue` may stand.
WHILE_LOOPS = [
    f"fuel = 0\n{before}while {test} and fuel < 60:\n fuel += 1\n {step}\n LOOP"
    for before, test, step in [
        ("", "q", "i = q.popleft()"),
        ("", "h", "y, i = heapq.heappop(h)"),
        ("", "xs", "i = xs.pop()"),
        ("", "s", "i = s.pop()"),
        ("", "d", "i, j = d.popitem()"),
        ("", "i < n - 1", "i += 1"),
        ("", "<test>", "i = fuel"),
        ("p = head\n", "p.link is not None", "i, p = p.v, p.link"),
    ]
]
COMPOUNDS = [
    *["if <test>:\n BLOCK", "if <test>:\n BLOCK\nelse:\n BLOCK"] * 3,
    "try:\n BLOCK\nexcept <error>:\n BLOCK",
    "try:\n BLOCK\nexcept <error> as problem:\n out.append(str(problem))",
    "try:\n BLOCK\nfinally:\n BLOCK",
    "<inner>\n LOOP",
    "<inner>\n LOOP\nelse:\n BLOCK",
]
_RECURSIONS = [
    "if i <= 0:\n return <int>\nBLOCK\nreturn NEXT(i - 1) + <int>",
    "if i <= 0:\n return 0\nj = NEXT(i - 1)\nBLOCK\nreturn j + 1",
    "if i < 2:\n return i\nreturn NEXT(i // 2) + NEXT(i // 3) + <int>",
    "if i < 2:\n return 1\nif i not in e:\n e[i] = NEXT(i - 1) + NEXT(i - 2)\nreturn e[i]",
    "if i in s:\n return 0\ns.add(i)\nfor j in gs[i]:\n NEXT(j)\n BLOCK\nreturn <int>",
    "if xs[i] != i and xs[i] < i:\n xs[i] = NEXT(xs[i])\nreturn xs[i]",
    "if i == 0:\n return <float>\nreturn NEXT(i - 1 - (i == 19) * 30)",
    "if i <= 0:\n return 1 // <int>\ntry:\n return NEXT(i - 1)\nexcept <error>:\n BLOCK\n return i",
    "BLOCK\nreturn <int>",
]
# Each helper has its parameter and its possible bodies.
HELPERS = {
    "g": ("i", [body.replace("NEXT", name) for body in _RECURSIONS for name in ("g", "g", "other")]),
    "other": ("i", [body.replace("NEXT", "g") for body in _RECURSIONS]),
    "depth": (
        "p",
        ["return 0 if p is None else 1 + depth(p.link)", "if not p:\n return 0\nBLOCK\nreturn p.v + depth(p.link)"],
    ),
    "walk": ("p", ["while p is not None:\n yield p\n p = p.link", "if p:\n yield p\n yield from walk(p.link)"]),
    "produce": (
        "j",
        [
            "<loop>\n BLOCK\n yield <int>",
            "<loop>\n if <test>:\n  yield i\n  BLOCK",
            "yield j\nyield from <each>\nBLOCK",
            "for i in range(n):\n yield <int>",
        ],
    ),
}
# Every function has its own copy of each of these that it uses.
LOCALS = {
    "i": ["0"],
    "j": ["0", "1"],
    "y": ["0.0", "0"],
    "z": ["'a'"],
    "p": ["o", "C(0)"],
    "row": ["np.ones(2)"],
    "it": ["iter(xs)", "iter(d)", "iter(range(n))", "(log.append(v) or v for v in xs)", "iter(s)", "map(abs, ys)"],
}
