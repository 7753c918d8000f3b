"""Every signature agrees with the one recorded from Paddle, and no argument is dropped unseen."""

import dis
import inspect

import pytest
import signatures

from tensor.ops.network.arguments import channels_last

OFFERED = dict(signatures.offered())
PADDLE = signatures.recorded()
# Users never make the first three themselves, and the last passes its arguments on to the layer that it wraps.
OWN_PARAMETERS = ("static.Variable", "pir.Value", "jit.TranslatedLayer", "DataParallel.state_dict")
OWN_PARAMETERS += ("Dirac.__call__", "Orthogonal.__call__")  # Paddle's other initializers say `param`, and these `var`.
COMPARED = [path for path in OFFERED if PADDLE.get(path) is not None and not path.endswith(OWN_PARAMETERS)]
EMPTY = inspect.Parameter.empty

# The tables below are the only exceptions. `test_arguments.py` calls the functions in the first two.
# These take a shape as separate sizes too, so they sort out what follows it by themselves.
SEPARATE_SIZES = {"rand", "randn", "reshape", "reshape_", "Tensor.reshape", "Tensor.reshape_"}
# Paddle's keyword, and the parameter that it is an alias of. They go by the last two parts of a path, or the last.
ALIASES = {
    "trunc": {"input": "x"},
    "trunc_": {"input": "x"},
    "true_divide": {"input": "x", "other": "y"},
    "AdaptiveAvgPool1D.forward": {"input": "x"},
    "AdaptiveMaxPool1D.forward": {"input": "x"},
    "MaxPool1D.forward": {"input": "x"},
    **{
        f"{name}.forward": {"input": "x"}
        for name in "AdaptiveMaxPool1d Fold LocalResponseNorm Unflatten Unfold".split()
    },
    "BCEWithLogitsLoss.forward": {"logit": "input"},
    "append": {"sublayer": "member", "parameter": "member", "module": "member"},
    "insert": {"sublayer": "member", "module": "member"},
    "extend": {"sublayers": "members", "sequential": "members"},
}
COLLECTIVES = "all_gather all_reduce alltoall broadcast gather reduce reduce_scatter scatter".split()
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
    "Tensor.cuda": {"device_id", "blocking"},
    "Layer.to": {"blocking", "non_blocking"},
    "log_prob": {"value"},  # Of a distribution that has none, as is the next.
    "rsample": {"shape"},
    "BatchNorm": {"in_place", "do_model_average_for_mean_and_var"},
    "nn.batch_norm": {"do_model_average_for_mean_and_var"},
    "nn.conv2d": {"use_cudnn"},
    "embedding": {"sparse", "is_sparse"},
    "instance_norm": {"running_mean", "running_var", "momentum"},
    "softmax_with_cross_entropy": {"numeric_stable_mode"},
    "Adam": {"use_multi_tensor"},
    "Momentum": {"use_multi_tensor"},
    "Model.prepare": {"amp_configs"},
    "DataParallel": {"comm_buffer_size", "last_comm_buffer_size", "find_unused_parameters"},
    "fleet.init": {"log_level"},
    **{f"distributed.{name}": {"sync_op"} for name in COLLECTIVES},
    **{name: {"download"} for name in ("Cifar10", "Cifar100", "FashionMNIST", "MNIST")},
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
    if parameter.name == "data_format" and not path.startswith("vision."):
        return channels_last(parameter.default)
    if path in ("nn.Layer", "nn.Module", "nn.RNNCellBase") and parameter.name == "dtype":
        # In Paddle too, "float32" here gives the default dtype.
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
    if ".on_" in path:  # Only `Model` calls a callback, with every argument.
        return []
    ours = {each.name: each for each in signatures.parameters(OFFERED[path])}
    shared = [each for each in PADDLE[path] if each.name in ours and each.default not in (EMPTY, ...)]
    return [each.name for each in shared if meaning(path, each) != meaning(path, ours[each.name])]


def unread(path):
    if path.startswith("amp.") or ".on_" in path:  # On a CPU `amp` changes nothing, and a callback reads what it needs.
        return []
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
