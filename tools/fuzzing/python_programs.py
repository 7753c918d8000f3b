"""Writes random Python programs: a function `f`, and the functions and the class that it uses."""

import ast
import random
import re
import warnings

from .campaign import Case
from .lines import without_line
from .python_rules import COMPOUNDS, FIRST_VALUES, RULES, TWINS, UPSETS
from .python_worlds import Call, TooLong, rehearse, variables_in

_HELPERS = {"g": "g(i=0, p=None", "h": "h(i=1, /, p=(), *q", "produce": "produce(i"}
_DEEPEST = 3


def random_case(seed, lines):
    """Most statements that would raise on the first call are removed, so that the rest get to run."""
    rng = random.Random(seed)
    twins = rng.choice(sorted(TWINS.items())) if rng.random() < 0.2 else ()
    source = _Writer(rng, twins).program(rng.randint(1, lines))
    calls = [Call(rng.randrange(10**6), twins="copy.deepcopy({})" if twins else "")]
    try:
        while (line := rehearse(source, calls)) and rng.random() < 0.88:
            source = without_line(source, line)
    except (TooLong, SyntaxError):
        return None
    source = _under_a_handler(source) if rng.random() < 0.3 else source
    if twins:
        calls.append(calls[0]._replace(twins="{}"))
    names = [*sorted(variables_in(source)), "globals"]
    for _ in range(rng.randint(1, 4)):
        changed = {*rng.choices(names, k=rng.choice([0, 1, 1, 1, 2, 5])), *rng.choice(["", "a", "av"])}
        changes = tuple((name, rng.randrange(1000)) for name in sorted(changed))
        calls.append(Call(calls[0].seed, changes, rng.random() < 0.2, rng.choice(UPSETS)))
    return Case(source, tuple(calls))


def _under_a_handler(source):
    """CPython redoes the work when the tracer lets an exception out, so a false one shows only if it is caught."""
    tree = ast.parse(source)
    handled = ast.parse("try: pass\nexcept Exception as problem: return type(problem)").body[0]
    handled.body, tree.body[-1].body = tree.body[-1].body, [handled]
    return ast.unparse(tree)


def _names(lines):
    return set(re.findall(r"(?<![\w'])[A-Za-z]\w*", re.sub(r"\.(?!step)\w+", "", "\n".join(lines))))


def _indented(lines, depth=1):
    return ["    " * depth + line for line in lines]


class _Writer:
    def __init__(self, rng, twins):
        self.rng, self.twins = rng, twins
        self.richness = rng.choice([0.3, 0.6, 0.6, 0.9])
        # Each program favours a few variables, so that its statements bear on each other.
        self.favourites = {*twins, *rng.sample(sorted(FIRST_VALUES), 5 - len(twins))}
        self.used, self.choices = set(), {}
        self.breadth = rng.choice([3, 6, 12, 100])

    def program(self, length):
        rng, helpers = self.rng, {}
        lines = self.function("f(", length, parameters=0.5, returns=True)
        while wanted := sorted(self.used & {*_HELPERS, "K", "step"} - {*helpers}):
            self.richness /= 2
            name = wanted[0]
            if name in _HELPERS:
                helpers[name] = self.function(_HELPERS[name], rng.randint(0, 3), yields=name == "produce")
            else:
                base, magic = rng.choice(["Plain", "Child", "Slotted", "Data"]), self.text("<magic>")
                methods = [each for head in ("step", magic) for each in self.function(f"{head}(o, i=0", 1)]
                helpers["K"], helpers["step"] = [f"class K({base}):", *_indented(methods)], []
        return "\n".join([line for each in helpers.values() for line in each] + lines)

    def choose(self, choices):
        """Among the few that this program keeps to, so that rare things happen twice and meet."""
        if (key := tuple(choices)) not in self.choices:
            self.choices[key] = self.rng.sample(choices, min(len(choices), self.breadth))
        return self.rng.choice(self.choices[key])

    def text(self, template, depth=None):
        def choose(match):
            choices = RULES[match[1]]
            if "..." in choices:
                end = choices.index("...")
                choices = choices[:end] if self.rng.random() > depth else choices[end + 1 :]
                return self.text(self.choose(choices), depth / 2)
            return self.text(self.choose(choices), depth)

        depth = self.richness if depth is None else depth
        return re.sub(r"<([a-z]+)>", choose, template)

    def line(self, template):
        """The likelier to be taken, the more its variables are favourites."""
        for _ in range(20):
            text = self.text(template)
            variables = _names([text]) & FIRST_VALUES.keys()
            is_allowed = ":=" not in text or " for " not in text or _compiles(text)  # A walrus is not, everywhere.
            if is_allowed and self.rng.random() < 0.5 ** len(variables - self.favourites):
                return text
        return self.text(template, 0)

    def function(self, head, length, outer=frozenset(), parameters=0.15, yields=False, returns=False, level=0):
        """Each variable is a parameter, a local, a global, or a variable of the `outer` function."""
        rng, given = self.rng, _names([head.partition("(")[2]])
        homes = {}
        for name in sorted(FIRST_VALUES.keys() - given):
            if rng.random() < (0.8 if level else 0.15 if returns else 0.6):
                homes[name] = "nonlocal" if name in outer else "global"
            else:
                is_given = rng.random() < parameters or (returns and name in ("a", "v", *self.twins))
                homes[name] = "parameter" if is_given else "local"
        own = given | {name for name, home in homes.items() if home != "global"}
        body = []
        while len(body) < length:
            body += self.block(level + (not returns), own, False, yields)
        if yields:
            body.insert(rng.choice([0, len(body)]), self.line("<yield>"))
        if returns:
            results = [name for name in sorted(_names(body) & FIRST_VALUES.keys()) if rng.random() < 0.6]
            body.append(f"return [{', '.join(results)}]" if rng.random() < 0.9 else self.line("return <kept>"))
        elif not yields or rng.random() < 0.5:
            body.append(self.line("return <int>"))
        made = [f"{name} = {self.text(f'<first{name}>')}" for name in self._at(homes, "local", body)]
        made += [f"{name} = {self.text(f'<first{name}>')}" for name in self._at(homes, "local", made) if name in "av"]
        body = (
            ["fuel = 0"] * ("fuel" in _names(body)) + sorted(made, key=lambda line: line[:2] not in ("a ", "v ")) + body
        )
        self.used |= _names(body)
        for home in "global", "nonlocal":
            body[:0] = [f"{home} {', '.join(names)}"] if (names := self._at(homes, home, body)) else []
        more = [name if returns else f"{name}={name}" for name in self._at(homes, "parameter", body)]
        return [f"def {', '.join([head, *more]).replace('(, ', '(')}):", *_indented(body)]

    @staticmethod
    def _at(homes, home, lines):
        return sorted(name for name in _names(lines) if homes.get(name) == home)

    def block(self, level, own, in_loop, yields):
        rng, roll = self.rng, self.rng.random()
        if level < _DEEPEST and roll < 0.45 / (1 + 1.5 * level):
            lines = []
            for template in self.choose(COMPOUNDS).split("\n"):
                part = self.part(template.strip(), level + 1, own, in_loop, yields)
                lines += _indented(part, len(template) - len(template.lstrip()))
            return lines
        if level and roll > 0.88:
            leave = self.line(rng.choice(["break", "continue"] * 2 * in_loop + ["<leave>"]))
            return [self.line("if <test>:"), f"    {leave}"]
        return [self.line("<yield>" if yields and rng.random() < 0.35 else "<statement>")]

    def part(self, template, level, own, in_loop, yields):
        if template in ("FUNCTION", "GENERATOR"):
            length, is_generator = self.rng.randint(1, 3), template == "GENERATOR"
            return self.function("inner(i=0, p=None", length, own, yields=is_generator, level=level)
        if template in ("BLOCK", "LOOP"):
            blocks = (self.block(level, own, in_loop or template == "LOOP", yields) for _ in range(3))
            return [line for _ in range(self.rng.choice([1, 1, 2, 3])) for line in next(blocks)]
        return [self.line(template)]


def _compiles(line):
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(line, "<line>", "exec")
    except SyntaxError:
        return False
    return True
