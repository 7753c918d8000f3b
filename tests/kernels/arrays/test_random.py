"""Draws give NumPy's results and leave its streams where NumPy would."""

import numpy as np
import pytest
from graphs import Traced, assert_match, duplicate

from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.functions.random import METHODS
from sot_kernels.arrays.registry import lookup
from sot_kernels.errors import Unsupported

V, M = np.array([0.2, 0.3, 0.5]), np.asfortranarray([[2.0, 0.5], [0.5, 1.0]])
TWO_PARAMETERS = "beta f gamma gumbel laplace logistic lognormal normal uniform vonmises wald"
ONE_PARAMETER = "chisquare exponential pareto power rayleigh standard_gamma standard_t weibull geometric poisson"
PARAMETERS = {
    **dict.fromkeys(TWO_PARAMETERS.split(), (0.5, 2)),
    **dict.fromkeys(ONE_PARAMETER.split(), (0.5,)),
    **dict.fromkeys("binomial negative_binomial".split(), (5, 0.5)),
    **dict.fromkeys("randint integers".split(), (2, 9)),
    **dict.fromkeys("random random_sample standard_normal standard_exponential standard_cauchy".split(), ()),
    "triangular": (0, 1, 3),
    "zipf": (2.5,),
}


def draw(name, *args, **kwargs):
    return name, args, kwargs


def _distribution(name, parameters):
    yield from (draw(name, *parameters, size=size) for size in (None, (), 3, (2, 0), [np.int32(2), 1]))
    if parameters:
        first, *others = parameters
        yield from (draw(name, np.full(shape, first, order="F"), *others) for shape in ((), (1,), (2, 3), (0,)))
        yield draw(name, [first, first], *others, size=(3, 2))


DRAWS = [
    *(each for name, parameters in PARAMETERS.items() for each in _distribution(name, parameters)),
    *(draw(name, *sizes) for name in ("rand", "randn") for sizes in ((), (2,), (2, 0, 1))),
    *(draw(name, size, np.float32) for name in ("random", "standard_normal") for size in (None, 2)),
    *(
        draw(name, high, size=size, dtype=dtype)
        for name in ("randint", "integers")
        for high, size in ((2, None), (2, 3), (2, 0), ([2, 1], None))
        for dtype in (int, bool, np.uint8, "i8", np.dtype("u8"), np.int32)
    ),
    *(
        draw("choice", a, size, replace, p)
        for a in (3, np.int32(3), np.array(3), V[::-1], [1, 2, 3], range(3), np.ones((3, 2), "f4", "F"))
        for size in (None, 2, (1, 2), 0)
        for replace in (True, False)
        for p in (None, V)
    ),
    *(draw("permutation", x) for x in (0, 4, np.int64(4), V[::-1], M.T, [3, 4, 5], range(3))),
    *(draw("shuffle", x) for x in (np.arange(9.0)[::2], M, np.arange(0))),
    draw("shuffle", M, axis=1),
    draw("normal", loc=1.0, scale=np.float32(2), size=2),
    draw("integers", 2, 3, endpoint=True),
    draw("multinomial", np.array(5), V),
    draw("seed", 3),
    draw("seed", seed=[1, 2]),
    *(draw("multinomial", 5, V, size) for size in (None, (), 2, (2, 0))),
    *(draw("dirichlet", V, size) for size in (None, (), 2, (2, 0))),
    *(draw("multivariate_normal", [0, 1], M, size) for size in (None, (), 1, (3, 2))),
    draw("multivariate_normal", V[:2], M, size=3, method="cholesky"),
]

SOURCES = {
    "global": lambda: np.random.seed(1) or np.random,
    "RandomState": lambda: np.random.RandomState(1),
    "Generator": lambda: np.random.default_rng(1),
}


def traced(source, name, args, kwargs=None, symbolic=False):
    def fn(*args):
        if source is np.random:
            return lookup(getattr(source, name))(*args, **kwargs or {})
        handle = call(lambda: source, [], returns=Returns(object))
        return METHODS[type(source)][name](handle, *args, **kwargs or {})

    return Traced(fn, *args, symbolic=symbolic)


def outcome(source, function, args):
    args = duplicate(args)
    try:
        result = function(*args)
    except (TypeError, ValueError):
        result = NotImplemented
    return result, args, source.random()


def compare(make, name, args, kwargs, target="numpy", symbolic=False):
    source = make()
    want = outcome(source, lambda *args: getattr(source, name)(*args, **kwargs), args)
    source = make()
    try:
        graph = traced(source, name, args, kwargs, symbolic)
    except (Unsupported, TypeError):
        assert want[0] is NotImplemented
    else:
        assert_match(outcome(source, graph.compiled(target), args), want)


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("kind", SOURCES)
def test_every_draw_matches_numpy(kind, symbolic):
    names = METHODS[np.random.Generator if kind == "Generator" else np.random.RandomState]
    assert set(names) <= {name for name, _, _ in DRAWS}
    for name, args, kwargs in DRAWS:
        if name in names:
            try:
                compare(SOURCES[kind], name, args, kwargs, symbolic=symbolic)
            except AssertionError as error:
                error.add_note(f"{name} {args} {kwargs}")
                raise


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize(
    "each", [draw("random"), draw("normal", V, 2), draw("binomial", 5, 0.5), draw("shuffle", M), draw("choice", V, p=V)]
)
def test_native_code_draws_the_same(kind, each):
    compare(SOURCES[kind], *each, target=None)


def test_draws_keep_their_order_even_if_unused():
    def f(call, a):
        call(np.random.seed)(a.size)
        call(np.random.randn)(a.size)
        call(np.random.shuffle)(a)
        return a + call(np.random.rand)(), call(np.random.randint)(9, size=a.shape)

    run = Traced(lambda a: f(lookup, a), np.arange(4.0), symbolic=True).compiled()
    assert_match((run(np.arange(7.0)), np.random.rand()), (f(lambda real: real, np.arange(7.0)), np.random.rand()))


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize(
    "each",
    [
        draw("normal", 0, -V),
        draw("choice", 3, 4, False),
        draw("choice", V, p=2 * V),
        draw("multinomial", 3, 9 * V),
        draw("multivariate_normal", V[:2], M * np.nan),
        draw("multivariate_normal", V[:2], -M, None, "raise"),
    ],
)
def test_a_draw_that_raises_leaves_the_stream_alone(kind, each):
    name, args, kwargs = each
    first = SOURCES[kind]().random()
    source = SOURCES[kind]()
    assert traced(source, name, args, kwargs).compiled("numpy")(*args) is NotImplemented
    assert source.random() == first


def test_a_read_only_array_is_not_shuffled():
    run = traced(np.random, "shuffle", (V.copy(),)).compiled()
    assert run(np.broadcast_to(V, 3)) is NotImplemented


@pytest.mark.parametrize(
    "each", [draw("shuffle", [1, 2]), draw("choice", ["a", "b"]), draw("normal", object()), draw("choice", 3, ())]
)
def test_uncertain_draws_are_left_to_numpy(each):
    with pytest.raises(Unsupported):
        traced(np.random, *each)
