"""Writes random programs whose long loops work on Python containers and objects.

A variable's name gives its type, so most statements are well typed. Each variable is a parameter of `f`, a global, a
cell of the enclosing function `make`, or a local that `f` makes itself.
"""

import random
import re
from collections.abc import Iterable

from .campaign import Case
from .container_rules import COMPOUNDS, HELPERS, LOCALS, RULES, WHILE_LOOPS
from .container_values import GIVEN, MADE, ODD, SPOILERS
from .container_worlds import Visit, names_in, rehearse
from .lines import without_line
from .python_worlds import TooLong

_DEEPEST = 3


def random_case(seed: int) -> Case | None:
    """Returns a program with its calls. One that raises on good data is usually repaired or written again."""
    rng = random.Random(f"containers {seed}")
    for _ in range(20):
        source = _Writer(rng).program()
        first = Visit(rng.randrange(10**6), rng.randint(20, 40))
        try:
            line = rehearse(source, [first])
            if line and rng.random() < 0.5 and len(source.splitlines()) > 12:
                source = without_line(source, line)
                line = rehearse(source, [first])
        except (TooLong, SyntaxError):
            continue
        if not line or rng.random() < 0.06:
            return Case(source, _visits(rng, source, first))
    return None


def _visits(rng: random.Random, source: str, first: Visit) -> tuple[Visit, ...]:
    made = {name for name, forms in MADE.items() for form in forms if f" {name} = {form}\n" in source}
    outside = names_in(source) - made
    spoilers = [each for each in SPOILERS if names_in(each) & GIVEN.keys() <= outside]
    weights = [len(names_in(each) & GIVEN.keys()) ** 2 + 0.03 for each in spoilers]

    def spoiler() -> str:
        chosen = rng.choices(spoilers, weights)[0]
        return chosen.replace("ODD", rng.choice(ODD)).replace("AT", str(rng.choice([1, 9, 11, 18])))

    visits = [first._replace(spoiler=spoiler()) if rng.random() < 0.2 else first]
    for number in range(1, rng.randint(4, 7)):
        size = rng.choice([first.size] * 6 + [rng.randint(20, 100), rng.randint(20, 40), rng.randint(0, 3)])
        # A failed check leaves its call to CPython, so only a later call runs the code that allows for the spoiler.
        spoiled = rng.choice([visits[-1].spoiler, visits[-1].spoiler, spoiler(), spoiler(), "pass"])
        visits.append(Visit(first.seed, size, number, rng.random() < 0.15, spoiled))
    return tuple(visits)


def _indented(lines: Iterable[str], depth: int = 1) -> list[str]:
    return ["    " * depth + line for line in lines]


def _used(lines: Iterable[str], among: Iterable[str]) -> list[str]:
    names = names_in("\n".join(lines))
    return [name for name in among if name in names]


class _Writer:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.richness = rng.choice([0.3, 0.5, 0.7])
        # Each program favours a few variables, so that its statements bear on each other.
        self.favourites = {"k", *rng.sample(sorted(GIVEN), 3), rng.choice(["xs", "ys", "d", "os", "o", "s"])}
        self.favourites |= {"g"} if rng.random() < 0.3 else set()

    def program(self) -> str:
        rng, body = self.rng, list[str]()
        for _ in range(rng.choice([1, 1, 1, 1, 1, 2])):
            body += self.block(2, False) if rng.random() < 0.2 else []
            body += self.expand(rng.choice(WHILE_LOOPS) if rng.random() < 0.2 else "<loop>\n LOOP", 0, False)
        body += self.block(2, False) if rng.random() < 0.3 else []
        results = [name for name in _used(body, [*GIVEN, *LOCALS, "out"]) if name != "it" and rng.random() < 0.85]
        body = self.with_locals([*body, f"return [{', '.join(results)}]"], "")
        helpers: dict[str, list[str]] = {}
        while wanted := [name for name in _used(sum(helpers.values(), body), HELPERS) if name not in helpers]:
            parameter, bodies = HELPERS[wanted[0]]
            helpers[wanted[0]] = self.with_locals(self.expand(rng.choice(bodies), 2, False), parameter)
        return "\n".join(self.assemble(body, helpers))

    def assemble(self, body: list[str], helpers: dict[str, list[str]]) -> list[str]:
        """Gives each variable a home that all its users can reach."""
        rng = self.rng
        is_nested, has_cells = rng.random() < 0.5, rng.random() < 0.25
        of_helpers = _used([line for lines in helpers.values() for line in lines], [*GIVEN, "n", "out"])
        homes = {}
        for name in _used([*body, *of_helpers, "n"], [*GIVEN, "n", "out"]):
            inside = ["parameter"] * 4 + ["local"] * 3 * (name != "n") if is_nested or name not in of_helpers else []
            homes[name] = rng.choice([*inside, "global", *["cell"] * 2 * has_cells])

        def at(*places: str) -> list[str]:
            return [name for name, home in homes.items() if home in places]

        def define(head: str, lines: list[str], *enclosing: str) -> list[str]:
            declared = {"global": _used(lines, at("global")), "nonlocal": _used(lines, at(*enclosing))}
            declarations = [f"{word} {', '.join(names)}" for word, names in declared.items() if names]
            return [f"def {head}:", *_indented(declarations + lines)]

        defined = [
            line
            for name, lines in helpers.items()
            for line in define(f"{name}({HELPERS[name][0]})", lines, "cell", "parameter", "local")
        ]
        made = [f"{name} = {rng.choice(MADE.get(name, ['[]']))}" for name in at("local")]
        lines = define(f"f({', '.join(at('parameter'))})", made + defined * is_nested + body, "cell")
        lines = defined * (not is_nested) + lines
        return [f"def make({', '.join(at('cell'))}):", *_indented([*lines, "return f"])] if has_cells else lines

    def with_locals(self, lines: list[str], parameter: str) -> list[str]:
        return [
            f"{name} = {self.rng.choice(LOCALS[name])}" for name in _used(lines, LOCALS) if name != parameter
        ] + lines

    def text(self, template: str, richness: float) -> str:
        def choose(match: re.Match[str]) -> str:
            choices = RULES[match[1]]
            if "..." not in choices:
                return self.text(self.favoured(choices), richness)
            end = choices.index("...")
            return self.text(
                self.favoured(choices[end + 1 :] if self.rng.random() < richness else choices[:end]), richness / 2
            )

        return re.sub(r"<([a-z]+)>", choose, template)

    def favoured(self, choices: list[str]) -> str:
        """Picks a form, the likelier the more its variables are favourites."""

        def weight(choice: str) -> float:
            names = names_in(choice) & {*GIVEN, "g"}
            return 0.25 ** len(names - self.favourites) * (3 if names & self.favourites - {"k"} else 1)

        few = self.rng.choices(choices, k=12)
        return self.rng.choices(few, [weight(each) for each in few])[0]

    def expand(self, compound: str, level: int, in_loop: bool) -> list[str]:
        lines = []
        for template in compound.split("\n"):
            word, part = template.strip(), list[str]()
            if word in ("BLOCK", "LOOP"):
                for _ in range(self.rng.choice([1, 1, 1, 2] if level else [1, 1, 2, 2, 3])):
                    part += self.block(level + 1, in_loop or word == "LOOP")
            else:
                part = [self.text(word, self.richness)]
            lines += _indented(part, len(template) - len(word))
        return lines

    def block(self, level: int, in_loop: bool) -> list[str]:
        roll = self.rng.random()
        if level < _DEEPEST and roll < 0.3 / level:
            return self.expand(self.rng.choice(COMPOUNDS), level, in_loop)
        if in_loop and roll > 0.94:
            leave = self.rng.choice(["break", "continue", "continue", "return <int>", "raise ValueError(<int>)"])
            return self.expand(f"if <test>:\n {leave}", level, in_loop)
        if "g" in self.favourites and roll > 0.7 and level == 1:
            return [self.text(self.rng.choice(["k += g(i)", "out.append(g(<int> % 9))"]), self.richness)]
        return [self.text("<statement>", self.richness)]
