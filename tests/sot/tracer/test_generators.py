"""Generators: inlined where they end inside the trace, and real where they do not."""

import asyncio
import inspect

import numpy as np
import pytest
from tracing import assert_same, strictly

import sot
from sot.psdb import breakgraph

X = np.arange(4.0)


def running_sum(total, log):
    try:
        while (amount := (yield total)) is not None:
            total = total + amount
    except KeyError:
        log.append("thrown")
    finally:
        log.append("finished")
    return total


def test_generators_are_lazy():
    def steps(x, log):
        for n in range(3):
            log.append(n)
            yield x * n

    def f(x, log):
        for item in steps(x, log):
            log.append(item + 1)
        return sum(each * 2 for each in steps(x, log)), next(steps(x, log))

    assert_same(f, X, [], graphs=1)


def test_send_and_yield_from():
    def outer(x, log):
        result = yield from running_sum(x, log)
        yield from (result, result * 2)

    def f(x, log):
        generator = outer(x, log)
        return next(generator), generator.send(x), generator.send(1), list(generator)

    assert_same(f, X, [], graphs=1)


@pytest.mark.parametrize("advances", [0, 1, 2])
@pytest.mark.parametrize("error", [KeyError, ValueError])
def test_throw(advances, error):
    def f(x, log):
        generator = running_sum(x + 1, log)
        for _ in range(advances):
            next(generator, None)
        try:
            generator.throw(error("thrown"))
        except Exception as caught:
            return type(caught), caught.args, next(generator, "over")

    assert_same(f, X, [])


@pytest.mark.parametrize("advances", [0, 1, 2])
def test_close(advances):
    def f(x, log):
        generator = running_sum(x + 1, log)
        items = [next(generator, None) for _ in range(advances)]
        return items, generator.close(), log.copy(), next(generator, "over")

    assert_same(f, X, [])


def test_a_generator_that_will_not_close():
    def stubborn():
        try:
            yield 1
        except GeneratorExit:
            yield 2

    def f():
        generator = stubborn()
        next(generator)
        generator.close()

    assert_same(f, breaks=None)


def test_stop_iteration_inside_is_a_runtime_error():
    def f(x):
        try:
            return list(next(iter(())) for _ in "a")
        except RuntimeError:
            return x + 1

    assert_same(f, X, graphs=1)


def test_an_abandoned_generator_cleans_up_at_once():
    def f(x, log):
        first = next(running_sum(x + 1, log))
        return first, len(log)

    assert_same(f, X, [], breaks=None)


def test_a_generator_that_an_exception_abandons_cleans_up_before_the_handler():
    def f(x, log):
        try:
            for total in running_sum(x + 1, log):
                log.append(total.missing)
        except AttributeError:
            log.append("handled")

    assert_same(f, X, [], breaks=None)


def test_a_generator_lives_across_a_break():
    def f(x, log):
        generator = running_sum(x * 2, log)
        next(generator)
        breakgraph()
        return generator.send(x) + 1

    assert_same(f, X, [], breaks=None)


def test_wrapped_generators_and_coroutines_are_unchanged():
    async def wait(x):
        await asyncio.sleep(0)
        return x + 1

    generator, coroutine = map(sot.symbolic_translate, (running_sum, wait))
    assert inspect.isgeneratorfunction(generator) and inspect.iscoroutinefunction(coroutine)
    with strictly():
        assert list(generator(1, [])) == [1]
        assert asyncio.run(coroutine(1)) == 2
