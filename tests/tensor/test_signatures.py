"""Every signature agrees with the one recorded from Paddle, and no argument is dropped unseen."""

import dis
import inspect

import pytest
import signatures

from tensor.ops.network.arguments import channels_last

OFFERED = dict(signatures.offered())
PADDLE = signatures.recorded()
COMPARED = [path for path in OFFERED if PADDLE.get(path) is not None]
EMPTY = inspect.Parameter.empty

# The tables below are the only exceptions. `test_arguments.py` calls the functions in the first two.
# These take a shape as separate sizes too, so they sort out what follows it by themselves.
SEPARATE_SIZES = {"rand", "randn", "reshape", "Tensor.reshape"}
# Paddle's keyword, and the parameter that it is an alias of. They go by the last two parts of a path, or the last.
ALIASES = {
    "trunc": {"input": "x"},
    "AdaptiveAvgPool1D.forward": {"input": "x"},
    "AdaptiveMaxPool1D.forward": {"input": "x"},
    "MaxPool1D.forward": {"input": "x"},
    "BCEWithLogitsLoss.forward": {"logit": "input"},
    "append": {"sublayer": "member", "parameter": "member", "module": "member"},
    "insert": {"sublayer": "member", "module": "member"},
    "extend": {"sublayers": "members", "sequential": "members"},
}
# Parameters whose every value is satisfied by what is done anyway.
WITHOUT_EFFECT = {
    "argsort": {"stable"},
    "sort": {"stable"},
    "topk": {"sorted"},
    "unique": {"sorted"},
    "minimize": {"loss"},
    "state_dict": {"use_hook"},
    "Executor.run": {"use_program_cache"},
    "ClipGradByGlobalNorm": {"group_name", "auto_skip_clip"},
    "DataLoader": {"use_buffer_reader", "reader_buffer_size", "prefetch_factor", "use_shared_memory"},
    "PyLayer.forward": {"ctx"},
    "PyLayer.backward": {"ctx"},
}


def listed(table, path):
    parts = path.split(".")
    return table.get(".".join(parts[-2:])) or table.get(parts[-1]) or {}


def is_method(path):
    return inspect.isclass(OFFERED.get(path.rpartition(".")[0]))


def positional(parameters):
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]


def meaning(path, parameter):
    """Returns the default, in one spelling for all those that mean the same."""
    if parameter.name == "data_format":
        return channels_last(parameter.default)
    if (path, parameter.name) == ("nn.Layer", "dtype"):  # In Paddle too, "float32" here gives the default dtype.
        return parameter.default or "float32"
    return list(parameter.default) if isinstance(parameter.default, tuple) else parameter.default


def misplaced(path):
    ours, aliases = positional(signatures.parameters(OFFERED[path])), listed(ALIASES, path)
    theirs = [aliases.get(name, name) for name in positional(PADDLE[path])]
    if is_method(path):  # Nobody passes the receiver by name.
        ours, theirs = ours[1:], theirs[1:]
    if path in SEPARATE_SIZES:
        theirs = theirs[: theirs.index("shape") + 1]
    return [name for at, name in enumerate(theirs) if ours[at : at + 1] != [name]]


def other_defaults(path):
    ours = {each.name: each for each in signatures.parameters(OFFERED[path])}
    shared = [each for each in PADDLE[path] if each.name in ours and each.default is not EMPTY]
    return [each.name for each in shared if meaning(path, each) != meaning(path, ours[each.name])]


def unread(path):
    value = OFFERED[path]
    function = inspect.unwrap(value.__init__ if inspect.isclass(value) else value)
    if not inspect.isfunction(function := getattr(function, "__func__", function)):
        return []
    code = function.__code__
    read = set(code.co_cellvars)
    for each in dis.get_instructions(code):
        if "LOAD_FAST" in each.opname:
            read.update(each.argval if isinstance(each.argval, tuple) else [each.argval])
    names = code.co_varnames[inspect.isclass(value) or is_method(path) : code.co_argcount + code.co_kwonlyargcount]
    return [name for name in names if name not in {*read, "name", *listed(WITHOUT_EFFECT, path)}]


def test_the_recording_covers_what_is_offered():
    """After adding a public name, run `tools/record_signatures.py`."""
    assert list(PADDLE) == list(OFFERED)
    assert len(COMPARED) > 0.9 * len(OFFERED)


@pytest.mark.parametrize("faults", [misplaced, other_defaults, unread])
def test_every_signature(faults):
    assert {path: found for path in COMPARED if (found := faults(path))} == {}


def test_a_keyword_that_is_missing_is_not_swallowed():
    """Python refuses it by name, unless there is a `**kwargs` to take it."""
    for path in COMPARED:
        ours = signatures.parameters(OFFERED[path])
        if any(each.kind is each.VAR_KEYWORD for each in ours):
            keywords = {each.name for each in PADDLE[path] if each.kind is each.KEYWORD_ONLY}
            assert keywords <= {each.name for each in ours}, path
