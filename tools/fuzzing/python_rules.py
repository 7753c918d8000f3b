"""The grammar of random Python programs.

In a template, <name> stands for one of that rule's choices. In a rule, ` | ` separates choices, and those before `...`
end the recursion. A variable's name tells the type that it usually has.
"""

import re

_RULES = {
    "i": "i | j | n",
    "x": "x | y",
    "p": "p | q",
    "l": "l | l | m",
    "o": "o | o | w",
    "small": "0 | 1 | 2 | 3 | -1 | 1 | 2",
    "op": "+ | - | * | + | -",
    "rel": "< | > | <= | >= | == | !=",
    "at": "0 | -1 | 1 | 0 | <i> % 2 | ... | <i> | <int> % 3 | <live> % 2 | <test>",
    "slice": "1: | :-1 | : | ::-1 | ::2 | :<i> | <i>: | ... | <int>:<int> | <at>:<at>:<small>",
    "key": "'a' | 'b' | 'c' | 1 | 2 | s | <i> | ... | 1.0 | True | <int> | <str> | (<i>, s) | <any> | Colour.RED | <x>",
    "name": "'x' | 'y' | 'z' | 'size' | 'scale' | 'items'",
    # An int that only the running graph knows.
    "live": """int(a[<at>]) | int(a[<at>]) | a[<at>].item() | int(a.sum()) | a[<at>] | ... | int(a.max()) | a.argmin()
        | len(a[a > 1]) | int(a[<at>]) <op> <int> | int(v[<at>]) | np.count_nonzero(v > <small>) | rng.randrange(4)
        | int(a[<at>] > 1) | len(np.unique(a)) | int(a @ a) | int(np.argmax(v))""",
    "int": """<i> | <i> | <i> | <i> | <small> | <small> | <o>.x | len(<l>) | (<live>) | (<live>) | ...
        | (<int> <op> <int>) | (<int> <op> <int>) | (<int> <op> <int>) | (<int> // <int>) | (<int> % <int>) | -<int>
        | (<int> & <int>) | (<int> ^ <int>) | (<int> >> <int> % 70) | (<int> << <int> % 70) | (<int>) ** (<int> % 4)
        | ~<int> | <big> | <big> | abs(<int>) | min(<int>, <int>) | max(<int>, <int>, <int>) | int(<float>) | (<test>)
        | round(<float>) | math.floor(<float>) | divmod(<int>, <int>)[<at>] | (<int>).bit_length() | round(<int>, -1)
        | math.gcd(<int>, <int>) | pow(<int>, 2, 7) | len(<sized>) | len(<sized>) | <list>[<at>] | <l>[<at>] | t[<at>]
        | <dict>[<key>] | d.get(<key>, <int>) | d.pop(<key>, <int>) | d.setdefault(<key>, <int>) | <l>.pop()
        | <l>.pop(<at>) | <list>.count(<int>) | <list>.index(<int>) | dq.popleft() | dq.pop() | dq[<at>] | e.pop()
        | sum(<iterable>) | sum(<iterable>, <int>) | max(<iterable>, default=<int>) | min(<iterable>, key=<function>)
        | math.prod(<iterable>) | functools.reduce(operator.sub, <iterable>, <int>) | next(it) | next(it, <int>)
        | next(gen, <int>) | gen.send(<any>) | next(<iterator>, <int>) | <object>.x | <object>.get(<int>) | <o>.get()
        | <o>.size | <o>.scale | <o>.twice(<int>) | <o>.z | getattr(<o>, <name>, <int>) | (<o> + <int>) | <o>[<at>]
        | (<int> + <o>) | fn(<int>) | <function>(<int>) | g(<arguments>) | g(<arguments>) | h(<arguments>) | K.scale
        | <o>.step(<int>) | (<int> if <test> else <int>) | (<int> or <int>) | (<int> and <int>) | (<i> := <int>)
        | <through>(<int>) | <through>(<int>) | checked(<int>) | <str>.find('a') | int(str(<int>)) | ord(<str>[0])
        | Level.HIGH | Point(<int>, <any>).x | operator.index(<int>) | hash(<int>) | len(a) | <p> | (2, 5, 7)[<at>]
        | it.__next__() | <l>.__len__() | (<int>).real | int(<o>) | (<int>).conjugate() | round(<int>) | +<int>
        | <range>[<at>] | (<int> |  <int>) | np.int8(<int> % 100) | math.ceil(<float>) | (<int>).__rsub__(<any>)
        | Level(<int> % 2 + 1) | (<int> <op> Level.LOW) | rng.choice(<list>) | err.args[0] | fn.tag | len(<range>)
        | Text(s).count('a') | max(<pairs>)[0]""",
    "big": "2**31 | 2**62 | (2**63 - 1) | 2**63 | (-(2**63)) | 2**64 | 10**30 | (2**53 + 1) | 3037000500",
    "float": """<x> | <x> | <x> | 0.5 | -1.5 | v[<at>] | float(v[<at>]) | ... | <special> | <special> | <int>
        | (<float> <op> <float>) | (<float> <op> <float>) | (<float> <op> <int>) | (<float> / <float>) | -<float>
        | (<int> / <int>) | (<float> // <float>) | (<float> % <float>) | abs(<float>) | float(<int>) | round(<float>, 1)
        | math.sqrt(<float>) | min(<float>, <float>) | max(<float>, <int>) | (<float> if <test> else <int>)
        | sum([<float>, <float>, <float>]) | sum(z * <float> for z in <iterable>) | math.fmod(<float>, <float>)
        | divmod(<float>, <float>)[<at>] | (<x> := <float>) | <through>(<float>) | (<float>).real | float(str(<float>))
        | (<float> or <float>) | math.fabs(<float>) | (complex(<float>, <float>) + 1j).imag | np.float32(<float>)
        | rng.random() | (<float>) ** 2 | v[<at>].item() | math.trunc(<float>) | sum(<iterable>, 0.1) | Real(<x>)
        | (<float> <op> <any>) | max(v) | min(<iterable>, default=<float>) | np.float64(<float>)""",
    "special": "0.0 | -0.0 | inf | -inf | nan | 1e308 | 5e-324 | 0.1 | 2.0**53 | 1e16 | float('nan')",
    "test": """<i> <rel> <small> | <i> <rel> <i> | a[<at>] <rel> <small> | a[<at>] <rel> <i> | v[<at>] <rel> <x> | <p>
        | <live> <rel> <small> | <i> % 2 | <l> | ... | <int> <rel> <int> | <int> <rel> <int> | <float> <rel> <float>
        | <int> <rel> <float> | <int> <rel> <int> <rel> <int> | (<test> and <test>) | (<test> or <test>) | (not <test>)
        | (<test> and <test>) | (<test> or <test>) | <any> | bool(<any>) | <any> == <any> | <any> != <any> | <p> is None
        | <list> <rel> <list> | <tuple> <rel> <tuple> | <str> <rel> <str> | <set> <rel> <set> | <dict> == <dict>
        | <object> <rel> <object> | <mutable> is <mutable> | <p> is not <mutable> | <int> in <iterable> | <key> in d
        | <any> in <list> | <any> not in <tuple> | <key> in <set> | <str> in <str> | <int> in <o> | callable(<any>)
        | isinstance(<any>, <class>) | type(<any>) is <class> | isinstance(<any>, (<class>, <class>))
        | (a > <int>).any() | hasattr(<object>, <name>) | any(<iterable>) | all(z <rel> <int> for z in <iterable>)
        | math.isnan(<float>) | <str>.startswith('a') | <through>(<test>) | e.isdisjoint(<iterable>)
        | <float> in [<x>, <float>] | (<test>) is True | (<test>) & (<test>) | issubclass(type(<any>), <class>)
        | <p> is nan | <any> <rel> <any> | <o> in <list> | <function> == fn | d.keys() == <set> | <int> in d.values()
        | <deque> == dq | <range> == <range> | it is iter(it) | not <sized> | np.isscalar(<any>)
        | isinstance(<any>, int |  str |  None) | <any> in (<any>, <any>) | <any> is None | hasattr(<kept>, 'x')
        | <p> is Colour.RED | isinstance(<kept>, <class>) | <set> == <any> | bool(<kept>)""",
    "class": """int | float | str | list | tuple | dict | bool | Plain | Base | K | np.ndarray | np.integer | Exception
        | collections.abc.Iterable | collections.abc.Sequence | types.FunctionType | range""",
    "str": """s | s | 'a' | 'b' | '' | 'ab c' | ... | (<str> + <str>) | (<str> * (<int> % 3)) | <str>[<slice>] | s[<at>]
        | str(<any>) | repr(<any>) | str(<int>) | f"{<i>}:{<x>:.2f}" | f"{<p>!r:>6}{s}" | f"{<l>} {d}" | f"{<o>}{t!s}"
        | f"{a[0]:{<i> % 5}}" | f"{<i>=}" | ('%s-%d' % (<any>, <int>)) | ('%s' % <p>) | '{}{k}'.format(<any>, k=<int>)
        | format(<float>, '.3g') | <str>.upper() | <str>.strip('a') | <str>.replace('a', <str>) | type(<any>).__name__
        | '-'.join(map(str, <iterable>)) | <str>.join([<str>, <str>]) | (<str> if <test> else <str>) | (<str> or <str>)
        | <through>(<str>) | chr(97 + <int> % 5) | hex(<int>) | str(err) | Colour.RED.value | (s := <str>) | Text(<str>)
        | ascii(<any>) | format(<any>) | format(<any>, '>4') | f"{<p>}{<p>!r}" | ('%(a)s' % <dict>) | ('%r' % (<any>,))
        | fn.__name__ | repr(<error>) | str(<error>) | '{0.x}{1[0]}'.format(<o>, <l>) | str(<live>) | f"{a}"
        | repr(<pairs>)[:4]""",
    "list": """<l> | <l> | <l> | <o>.items | [] | [<i>, 2] | ... | [<int>, <int>, <int>] | [<any>, <any>]
        | list(<iterable>) | [*<iterable>, <int>] | (<list> + <list>) | (<list> * (<int> % 3)) | <list>[<slice>]
        | <list>.copy() | sorted(<iterable>) | sorted(<iterable>, key=<function>, reverse=<test>)
        | [<element> <clauses>] | a.tolist() | [<element> <clauses>] | [<any> <clauses>]
        | (<list> if <test> else <list>) | (<list> or <list>) | <str>.split() | <through>(<list>) | copy.copy(<list>)
        | copy.deepcopy(<list>) | (<l> := <list>) | Stack(<iterable>)
        | [each() for each in [lambda: z <op> <i> for z in <iterable>]] | d.setdefault('l', <list>) | (<list> + <any>)
        | (<int> % 3 * <list>) | [<kept>] | list(<pairs>) | [[<int>]] * 2 | [(z, <int>) <clauses>]
        | [*<dict>.items()]""",
    "element": "z | z <op> <int> | <int> | (z if <test> else <int>) | <function>(z) | (y := z) | <through>(z)",
    "clauses": """for z in <iterable> | for z in <l> | for z in <iterable> if z <rel> <int>
        | for z in <iterable> if <test> | for k in <iterable> for z in range(k % 3)
        | for z, i in zip(<iterable>, <iterable>) | for z in a if z > 1""",
    "tuple": """t | t | () | (<i>, 1) | ... | (<int>, <int>) | (<any>, <any>) | (<any>,) | tuple(<iterable>) | a.shape
        | (*<iterable>, <int>) | (<tuple> + <tuple>) | <tuple>[<slice>] | (<tuple> * 2) | Point(<int>, <int>)
        | d.popitem() | Point(<any>, y=<any>)._replace(x=<int>) | divmod(<int>, 3) | spread(<spread>)
        | <through>(<tuple>) | operator.attrgetter('x', 'y')(<object>) | (<tuple> if <test> else <tuple>)
        | dataclasses.astuple(<o>) | (<tuple> + <any>) | (<kept>, <int>) | err.args | next(<pairs>.__iter__(), t)
        | Point._make(<iterable>) | operator.itemgetter(0, -1)(<list>) | copy.deepcopy(<tuple>)
        | <str>.partition('b')""",
    "dict": """d | d | d | {} | {'a': <i>} | ... | {<key>: <int>, <key>: <any>} | {'a': <int>, 'b': <int>}
        | <dict>.copy() | {**<dict>, <key>: <int>} | dict(<dict>, b=<int>) | dict(zip('abc', <iterable>))
        | {z: <element> <clauses>} | (<dict> |  <dict>) | dict.fromkeys(<iterable>, <any>) | defaultdict(int, <dict>)
        | defaultdict(list) | OrderedDict(<dict>) | Counter(<iterable>) | Lenient(<dict>) | vars(<o>)
        | <through>(<dict>) | (<dict> if <test> else <dict>) | copy.deepcopy(<dict>) | dict(<pairs>) | {**d, **<dict>}
        | Point(<any>, 1)._asdict() | {<o>: <int>, <class>: 1} | dataclasses.asdict(<o>) | spread(<spread>)[-1]
        | OrderedDict(<pairs>) | defaultdict(lambda: <int>) | {'a': <kept>}""",
    "set": """e | e | {1, 2} | set() | ... | {<int>, <int>, <key>} | set(<iterable>) | {<element> <clauses>} | e.copy()
        | (<set> |  <set>) | (<set> & <set>) | (<set> - <set>) | (<set> ^ <set>) | <set>.union(<iterable>)
        | frozenset(<iterable>) | {*<iterable>, 9} | (d.keys() & <set>) | <through>(<set>)""",
    "deque": "dq | deque() | deque(<iterable>) | deque(<iterable>, maxlen=<int> % 4) | dq.copy()",
    "kind": "Plain | Plain | Slotted | Child | Data | Frozen | Hooked | Described | Rich | Sized | K | K",
    "object": """<o> | <o> | ... | <kind>(<int>, <any>, <list>) | <kind>(<int>, <any>, <list>) | <kind>.make(<int>)
        | <object>.bump(<int>) | types.SimpleNamespace(x=<int>, y=<any>, items=<list>) | Data(<int>)
        | <through>(<object>) | copy.copy(<object>) | copy.deepcopy(<object>) | dataclasses.replace(<o>, x=<int>)
        | type(<o>).make(<int>) | (<object> if <test> else <object>)""",
    "array": """a | ... | (a <op> <int>) | a[::-1] | a.copy() | (a <op> a) | np.array([<int>, <int>, <int>]) | (a % 3)
        | np.where(v > <float>, a, <small>) | <through>(a) | np.arange(<int> % 4 + 2) | a[<slice>]""",
    "sized": "<list> | <tuple> | <dict> | <set> | <str> | dq | <o> | <range> | d.items()",
    "mutable": "<l> | <l> | <o> | <o> | <o>.items | d | a | <list> | <object> | it | fn",
    "range": """range(3) | range(<i> % 4) | range(len(<l>)) | range(len(a)) | range(<live> % 4) | ... | range(18)
        | range(<int> % 5, <int> % 7) | range(<int> % 6, -1, -<int> % 3 - 3) | range(<big>, <big> + 2)[:3]
        | range(n % 22)""",
    "iterable": """<l> | <l> | <l> | t | <range> | <range> | a | it | ... | <list> | <list> | <tuple> | <set> | dq | <o>
        | d.values() | <dict> | <iterator> | <iterator> | <iterator> | gen | <array>""",
    "iterator": """iter(<l>) | it | <generator> | ... | iter(<iterable>) | reversed(<list>) | reversed(<range>)
        | <generator> | map(<function>, <iterable>) | filter(<function>, <iterable>) | filter(None, <iterable>)
        | Countdown(<int> % 4) | map(operator.add, <iterable>, <iterable>) | itertools.chain(<iterable>, <iterable>)
        | iter(d.values()) | itertools.islice(<iterable>, <int> % 4) | itertools.islice(itertools.count(<int>), 1, 6, 2)
        | iter(<l>.pop, 2) | itertools.accumulate(<iterable>) | itertools.repeat(<int>, <int> % 3)
        | itertools.starmap(max, <pairs>) | itertools.takewhile(<function>, <iterable>) | <through>(<iterator>)
        | reversed(dq) | map(sum, <pairs>) | iter(e) | iter(dq) | iter(d) | iter(a) | reversed(d) | reversed(a)
        | reversed(<tuple>) | iter(<str>) | itertools.chain.from_iterable([<iterable>, <iterable>])
        | itertools.accumulate(<iterable>, max, initial=<int>) | itertools.islice(<iterable>, 1, None, 2)
        | copy.copy(it)""",
    "pairs": """enumerate(<iterable>) | enumerate(<iterable>, <int>) | zip(<iterable>, <iterable>) | <dict>.items()
        | zip(<iterable>, <iterable>, strict=True) | itertools.pairwise(<iterable>) | zip(it, it) | [<tuple>, <tuple>]
        | itertools.product(<iterable>, (1, 2)) | itertools.zip_longest(<iterable>, <iterable>, fillvalue=<int>)
        | itertools.combinations(<list>[:4], 2) | sorted(d.items()) | np.ndindex(2, <int> % 3)
        | itertools.permutations(<list>[:3], 2) | d.items()""",
    "generator": """produce(<i>) | produce(<int>) | echo(<l>) | squares(3) | ... | (<element> <clauses>)
        | echo(<iterable>) | (<element> <clauses>) | squares(<int> % 5) | produce(<int>)""",
    "function": """fn | abs | g | (lambda z: z <op> <i>) | ... | (lambda z: <int>) | (lambda z, i=<int>: z <op> i) | h
        | (lambda z: <test>) | <object>.get | operator.neg | functools.partial(g, p=<any>) | counter(<int>) | <l>.count
        | functools.partial(operator.add, <int>) | doubled(<function>) | <through> | checked | <o> | <l>.append | d.get
        | (<function> if <test> else <function>) | (lambda *z, **k: len(z) + <int>) | <o>.step | (<int>).__add__""",
    "through": "opaque | broken | shown | opaque",
    "arguments": """<int> | <int> | <int>, <any> | i=<int> | <int>, p=<any> | *<tuple> | <int>, **{'p': <any>}
        | <spread>""",
    "spread": """<any> | <int>, <any>, <any> | *<iterable> | <int>, *<list>, key=<any> | **<dict>
        | second=<any>, a=<int> | *<tuple>, **d | first=<int>, **{s: <any>} | **d, **<dict>""",
    "any": """<p> | <p> | <i> | <x> | s | <l> | <o> | t | d | None | <o>.y | <live> | ... | <int> | <int> | <int>
        | <float> | <float> | <str> | <list> | <list> | <tuple> | <dict> | <set> | <object> | (<test>) | <array>
        | <range> | 1j | (<any> if <test> else <any>) | (<any> or <any>) | (<any> and <any>) | (<any> + <any>)
        | <p>[<at>] | b'ab' | <through>(<any>) | Colour.BLUE | slice(<int>, None) | <deque> | d.get(<key>) | <error>
        | err | (<p> := <any>) | Real(<x>) | Text(s) | Level.LOW | <class> | NotImplemented | (<any> <op> <any>)
        | (<any> |  <any>) | -<any> | <any>[<key>] | copy.copy(<any>) | copy.deepcopy(<any>)
        | getattr(<kept>, <name>, None) | a[<at>] > 1 | max(<any>, <any>) | type(<kept>)
        | (<any>).real | round(<any>) | math.floor(<any>) | math.trunc(<any>) | int(<any>) | abs(<any>) | hash(<key>)
        | divmod(<any>, <any>) | min(<list>, <list>) | max(<iterable>, default=<list>) | operator.index(<any>)""",
    "kept": "<any> | <any> | <any> | <any> | <any> | <function> | <iterator> | <pairs> | d.keys()",
    "error": """ValueError(<int>) | KeyError(<key>) | Oops(<int>) | Oops(<any>, text=<str>) | Missing(s) | IndexError()
        | StopIteration(<int>) | TypeError(<str>, <int>) | ZeroDivisionError | ValueError | err | OSError(2, s)""",
    "caught": """Exception | Exception | Exception | ValueError | LookupError | (KeyError, IndexError) | Oops
        | TypeError | ArithmeticError | StopIteration | (ValueError, TypeError, AttributeError) | NameError""",
    "manager": """Manager(<test>) | Manager(<test>) as <p> | Manager(True) | managed(<l>) | managed(<list>) as <l>
        | contextlib.suppress(<caught>) | contextlib.nullcontext(<any>) as <p> | np.errstate(all='ignore')
        | Manager(False), managed(<l>) | <through>(Manager(<test>))""",
    "pattern": """<small> | 1 |  2 | None | True | 'a' | int() | int(<i>) | float(<x>) | str() as s | [] | [<i>, *<l>]
        | [<p>, _] | (<i>, <small>) | [*_, <p>] | {'a': <i>} | {'b': <p>, **d} | Plain(<i>, <p>) | Data(x=<small>)
        | Base(items=[<i>, *_]) | Point(x=<i>) | Level.LOW | list() |  tuple() | [[*_], *_]""",
    "target": "<i> | <i> | <i> | <o>.x | <l>[<at>] | d[<key>] | a[<at>] | <p> | <o>.size | <o>.items[<at>]",
    "assign": "= | = | += | -= | *=",
    "risky": """<i> = <int> // <live> | <i> = <l>[<int>] | <i> = a[<int>] | <p> = d[<key>] | <i> = checked(<int>)
        | <x> = <float> / <float> | <i> = next(it) | raise <error> | assert <test>, <any> | <i> = g(<arguments>)
        | <i> = checked(<live>) | <i>, <i> = <iterable> | <p> = <o>.z | <i> = int(<float>)""",
    "statement": "<binding> | <binding> | <binding> | <change> | <change> | <change> | <effect>",
    "binding": """<i> = <int> | <i> = <int> | <i> <assign> <int> | <i> += 1 | <i> = <live> | <x> = <float>
        | <p> = <kept> | <x> <assign> <float> | s = <str> | s += <str> | <p> = <any> | <l> = <list> | <l> = <list>
        | t = <tuple> | d = <dict> | e = <set> | dq = <deque> | <o> = <object> | <o> = <object> | a = <array>
        | v = v * <float> | it = <iterator> | gen = <generator> | fn = <function> | err = <error> | i, j = j, i
        | l, m = m, l | o, w = w, o | <target>, <target> = <int>, <int> | <target>, <target> = <iterable>
        | <i>, *<l> = <iterable> | <p> += <any> | *<l>, <target> = <iterable> | <target> = <target> = <int>
        | (<i>, <p>), <x> = <tuple>, <float> | t += <tuple> | <i> //= <int> | <i> %= <int> | <o> += <int>
        | <i> = g(<arguments>) | <p> = h(<arguments>)""",
    "change": """<target> <assign> <int> | <target> <assign> <int> | <target> <assign> <int> | <l>.append(<int>)
        | <l>.append(<int>) | <list>.append(<any>) | <l>.extend(<iterable>) | <l> += <iterable> | <l> *= <int> % 3
        | <l>.insert(<int>, <int>) | <l>.remove(<int>) | <l>.pop() | <l>.reverse() | <l>.sort() | <l>.clear()
        | <l>.sort(key=<function>) | <l>[<slice>] = <iterable> | del <l>[<at>] | del <l>[<slice>] | d[<key>] = <any>
        | del d[<key>] | d.pop(<key>, None) | d.update(<dict>) | d.update(<pairs>) | d.update(c=<int>) | d |= <dict>
        | d.clear() | d.popitem() | d.move_to_end(<key>) | e.add(<key>) | e.add(<int>) | e.discard(<int>)
        | e.remove(<key>) | e.update(<iterable>) | e |= <set> | e -= <set> | e &= <set> | dq.append(<int>)
        | dq.appendleft(<int>) | dq.extend(<iterable>) | dq.rotate(<int>) | dq.popleft() | <o>.y = <kept>
        | <o>.items = <list> | <o>.z = <int> | <o>.items.append(<int>) | <o>.items += <list> | <object>.bump(<int>)
        | <o>.scale = <int> | del <o>.y | del <o>.z | setattr(<o>, <name>, <int>) | vars(<o>)[<name>] = <int>
        | <o>[<at>] = <int> | K.scale = <int> | a += <int> | a[<at>] <assign> <int> | v[<at>] <assign> <float>
        | a[<slice>] = <small> | v *= <float> | fn.tag = <int> | globals()['n'] = <int> | <o>.__dict__.update(x=<int>)
        | err.note = <int> | <o>.step(<int>) | rng.shuffle(<l>) | <o>.__dict__ = <dict> | <o>.__class__ = Plain
        | delattr(<o>, <name>) | d.setdefault(<key>, <list>) | dq.pop() | dq.clear() | dq.reverse() | dq[<at>] = <int>
        | e.clear() | e ^= <set> | <l>.sort(reverse=<test>) | <l>[<at>] = <kept> | <l>.append(<live>)
        | <l>.append((<live>, <any>)) | <l>.append([<live>]) | d[s] = <live> | <o>.x += <live>
        | g.__defaults__ = (<int>, None) | err.args = <tuple> | object.__setattr__(<o>, 'x', <int>)
        | np.add.at(a, [0, 0], <small>)""",
    "effect": """breakgraph() | breakgraph() | breakgraph() | poke(<l>, <o>) | print(<any>) | print(<any>, <any>)
        | print(<int>, <str>, sep=<str>, end='!') | print(*<iterable>) | print(<live>) | <risky> | <risky>
        | next(it, None) | next(gen, None) | <p> = gen.send(<any>) | gen.close() | <p> = gen.throw(<error>)
        | g(<arguments>) | fn(<int>) | del <p> | del <i> | del gen | import math | from operator import neg as fn
        | <p> = sys.exception() | <p> = locals().get('i') | print(<any>, file=sys.stdout)
        | print(<any>, flush=True, end=<str>) | list(it) | list(gen) | print(<kept> is None) | <p> = <kept>""",
    "handling": """print(problem) | <p> = problem.args | err = problem | s = str(problem) | raise
        | raise <error> from problem | raise <error> from None | raise <error> | <p> = problem.__context__
        | <p> = type(problem) | <i> += 1 | pass | <l>.append(problem) | <i> = problem.code | <p> = problem.__cause__
        | <i> = problem.__traceback__.tb_lineno | <p> = problem | print(repr(problem)) | problem.add_note(s)
        | breakgraph() | <p> = sys.exc_info()[0] | raise problem | raise problem from err""",
    "leave": "return <any> | return <int> | return | raise <error> | raise <error> from <error>",
    "yield": """yield <int> | yield <int> | yield <i> | <p> = yield <int> | yield from <iterable> | yield <any>
        | <p> = yield from <generator> | <l>.append((yield))""",
    "for": """<i> in <iterable> | <i> in <iterable> | <i> in <range> | <i> in <range> | <i>, <i> in <pairs> | <x> in v
        | <i> in <l> | <p> in d | <p>, <i> in d.items() | <i> in e | <i> in dq | <target> in <iterable> | s in <str>
        | <o> in (o, w) | <l> in [l, m, <list>] | <i>, *<l> in <pairs> | <i> in <generator>""",
    "magic": "__add__ | __radd__ | __getitem__ | __contains__ | __call__ | __eq__ | __lt__ | __iadd__ | get | bump",
}

# A line in capitals stands for a block: of a loop, of a `finally` or the like, or of a nested function.
COMPOUNDS = [
    *["if <test>:\n BLOCK"] * 3,
    *["if <test>:\n BLOCK\nelse:\n BLOCK"] * 3,
    "if <test>:\n BLOCK\nelif <test>:\n BLOCK\nelse:\n BLOCK",
    *["for <for>:\n LOOP"] * 6,
    "for <for>:\n LOOP\nelse:\n BLOCK",
    "while fuel < 5 and <test>:\n fuel += 1\n LOOP",
    "while (fuel := fuel + 1) < <live> % 4 + 2:\n LOOP\nelse:\n BLOCK",
    "while True:\n fuel += 1\n if fuel > 19 or <test>:\n  break\n LOOP",
    "try:\n BLOCK\n <risky>\nexcept <caught>:\n BLOCK",
    "try:\n <risky>\n BLOCK\nexcept <caught> as problem:\n <handling>\n BLOCK",
    "try:\n BLOCK\nexcept <caught> as problem:\n BLOCK\n <handling>\nexcept Exception:\n BLOCK\nelse:\n BLOCK",
    "try:\n BLOCK\nfinally:\n BLOCK",
    "try:\n BLOCK\n <risky>\nexcept <caught> as problem:\n <handling>\nfinally:\n BLOCK",
    "with <manager>:\n BLOCK",
    "with <manager>:\n BLOCK\n <risky>",
    "match <any>:\n case <pattern>:\n  BLOCK\n case <pattern> if <test>:\n  BLOCK\n case <pattern>:\n  <statement>",
    "match <int>, <any>:\n case (<small>, _) | (_, None):\n  BLOCK\n case (<i>, _):\n  BLOCK",
    "try:\n BLOCK\n <risky>\nexcept* <caught> as problem:\n <statement>",
    "class Local(Plain):\n scale = <i>\n def get(self, extra=0):\n  return super().get() + <i>\n<o> = Local(1, 2, <l>)",
    "it = <iterator>\n<i> = next(it, 0)\nBLOCK\n<l> = list(it)",
    "<l> = []\nfor <i> in range(<live> % 5):\n <l>.append(<any>)\n LOOP",
    "if <live> > 1:\n <change>\n <binding>\nelse:\n <change>\n<risky>",
    "FUNCTION\nBLOCK\n<i> = inner(<arguments>)",
    "FUNCTION\nfn = inner\nBLOCK\n<i> = fn(<int>)",
    "GENERATOR\ngen = inner(<int>)\n<p> = next(gen, None)\nBLOCK",
    "GENERATOR\nfor <i> in inner(<int>):\n LOOP",
]

# What a variable may start as, when the function makes it itself.
FIRST_VALUES = {
    **dict.fromkeys("ijn", "<small> | <small> | <live>"),
    **dict.fromkeys("xy", "0.5 | 2.0 | <special> | float(v[0])"),
    **dict.fromkeys("pq", "None | 1 | 'a' | [1]"),
    **dict.fromkeys("lm", "[1, 2, 3] | [2, 0] | [] | [<live>, 1]"),
    **dict.fromkeys("ow", "<kind>(<small>, None, [1, 2])"),
    "s": "'a' | 'ab c'",
    "t": "(1, 2) | (<live>, 2, 3)",
    "d": "{'a': 1, 'b': 2} | {1: 2, 'a': 0} | defaultdict(int) | OrderedDict(a=1, c=2)",
    "e": "{1, 2} | {8, 0, 16} | set()",
    "dq": "deque([1, 2]) | deque([1, 2, 3], 3)",
    "it": "iter([1, 2, 3]) | iter(range(4)) | Countdown(3) | map(abs, (1, -2, 3))",
    "gen": "echo([1, 2, 3]) | squares(4) | produce(1)",
    "fn": "abs | counter(0) | (lambda z: z + 1)",
    "err": "ValueError(1) | Oops(2)",
    "rng": "random.Random(3)",
    "a": "np.array([2, 0, 3]) | np.arange(4)",
    "v": "np.array([0.5, -1.0, 2.0])",
}

# What a variable may be when it comes from outside. One that is listed earlier may stand in it.
_INTS = "0 | 1 | 2 | 3 | 1 | 2 | 5 | -1 | -3 | 19 | True | 2**62 | 2**70 | 2.0 | np.int64(2) | Level.HIGH"
_LISTS = "[1, 2, 3] | [3, 0] | [0, 2, 1, 2] | [2, 1] | [] | [2] | [1.5, 2, True] | [[1], [2, 3]] | list(range(20))"
_OBJECTS = """Plain(1, None, [1, 2]) | Plain(2, p, l) | Slotted(3, 'a', [0, 1]) | Child(1, l, [2, 2]) | Data(2, t, m)
    | Hooked(1, 2, [3, 1]) | Described(2, None, l) | Rich(2, 1, [1, 0]) | Sized(0, d, [1, 2]) | K(1, None, [2, 3])
    | K(3, q, l) | Frozen(1, 2, l) | types.SimpleNamespace(x=1.5, y=0, items=l)"""
_ANYTHING = "None | 0 | 2 | 1.5 | 'a' | l | (1, 2) | d | False | [] | Level.LOW | Point(1, 2) | x | t | Colour.RED"
GIVEN_VALUES = {
    **dict.fromkeys("ijn", _INTS),
    **dict.fromkeys("xy", "0.5 | 2.0 | -1.25 | 3.0 | 0.1 | 0.0 | -0.0 | inf | nan | 1e308 | 2 | np.float64(1.5)"),
    "s": "'a' | 'b' | 'ab c' | '' | 'é1'",
    "l": f"{_LISTS} | Stack([1, 2]) | [x, 1]",
    "m": f"{_LISTS} | l | l | l | [l, l]",
    "t": "(1, 2) | (2, 0, 1) | (0, 3) | () | Point(2, 1) | (l, 1) | (1.0, 2)",
    "d": """{'a': 1, 'b': 2} | {'b': 2, 'a': 1} | {'a': 3, 1: 2, 2: 0} | {} | {1.0: 1, 'c': l} | defaultdict(int, a=1)
        | OrderedDict(a=1, b=0) | Counter('aab') | Lenient(a=2) | {'key': 1, 'second': 2}""",
    "e": "{1, 2} | {8, 0, 16} | set() | {2, 3, 'a'} | {1.0, 2} | frozenset({1, 3})",
    "dq": "deque([1, 2]) | deque([3, 1, 2], 3) | deque() | deque([0, 2], 5)",
    "a": """np.array([2, 0, 3]) | np.array([1, 3, 0]) | np.array([0, 1, 1]) | np.array([3, 2, -1]) | np.array([0, 0])
        | np.array([4, 1, 2, 1]) | np.arange(20) % 4 | np.array([2**62, 2, 1]) | np.array([3, 1, 2], np.int32)""",
    "v": """np.array([0.5, -1.0, 2.0]) | np.array([2.0, 1.5, 0.0]) | np.array([1.0, 3.0, 0.25])
        | np.array([nan, inf, -0.0]) | np.array([0.1, 7.0]) | np.array([1e308, 1.0, 2.0])
        | np.array([2.5, 0.1, 1.0], np.float32)""",
    **dict.fromkeys("pq", _ANYTHING),
    "o": _OBJECTS,
    "w": f"{_OBJECTS} | o | o | o | o",
    "it": "iter([1, 2, 3]) | iter(l) | iter(range(5)) | Countdown(3) | squares(3) | iter(d.values())",
    "gen": "echo([1, 2, 3]) | squares(4) | echo(l)",
    "fn": """abs | counter(1) | getattr(o, 'get', abs) | checked | broken | functools.partial(max, 1) | l.append
        | doubled(abs)""",
    "err": "ValueError(1) | Oops(2) | KeyError('a')",
    "rng": "random.Random(1) | random.Random(2)",
}

# Variables that may start as a copy of another and later be the same object, which only a guard on identity can tell.
TWINS = {"m": "l", "w": "o"}

# What happens to the program's globals between two calls.
UPSETS = [
    *["pass"] * 8,
    "K.scale += 1",
    "g, h = h, g",
    "g.__defaults__ = (7, [])",
    "K.get = lambda self, extra=5: extra",
    "K.x = property(lambda self: 4, lambda self, value: None)",
    "K.__getattr__ = lambda self, name: 6",
    "K.__bool__ = lambda self: False",
    "abs = lambda z: 9",
    "len = lambda z: 1",
    "o.get = lambda extra=0: 8",
    "o.__class__ = Child",
    "l.append(4)",
    "o.x = 2.5",
    "d['c'] = d.pop('a')",
    "del o.y",
    "del n",
]


def _choices(text):
    """An operator `|` in a choice has two spaces after it."""
    return [each.strip() for each in re.split(r"\s\| (?! )", text)]


_RULES |= {f"first{name}": text for name, text in FIRST_VALUES.items()}
_RULES |= {f"given{name}": text for name, text in GIVEN_VALUES.items()}
RULES = {name: _choices(text) for name, text in _RULES.items()}
