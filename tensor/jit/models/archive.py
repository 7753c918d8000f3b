"""The file of a saved model: a ZIP archive of `model.json` and raw arrays. `docs/tensor-deploying.md` specifies it.

Reading builds only numbers, text, arrays and containers. The name of an op is looked up in the vocabulary.
"""

import inspect
import io
import json
import math
import os
import zipfile
from collections.abc import Callable
from typing import Any

import numpy as np

from tensor.core import Tensor, dtypes
from tensor.io import files
from tensor.jit.models import sizes
from tensor.jit.models.graph import Call, Graph, Held, Member, Model, Value, references
from tensor.nn.parameter import ParamAttr, Parameter
from tensor.static.input_spec import InputSpec
from tensor.static.vocabulary import vocabulary
from tensor.utils import unique_name

FORMAT, VERSION, SUFFIX = "sot-model", 1, ".sotmodel"
_DOCUMENT = "model.json"
_PADDLES = (".json", ".pdmodel", ".pdiparams")
_DAMAGE = (
    zipfile.BadZipFile,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


class _Unreadable(Exception):
    """The file is whole, but is not one that this release can read."""


def file_name(path: Any, suffix: str = SUFFIX) -> str:
    if not isinstance(path, str | os.PathLike) or not os.path.basename(path):
        raise ValueError(f"the path must end in the start of a file's name, as 'output/model' does, not be {path!r}")
    return os.fspath(path).removesuffix(suffix) + suffix


def write(model: Model, path: str) -> None:
    """Replaces the file once the new one is complete."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        document = _Writer(archive).model(model)
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False, separators=(",", ":")))
    files.write(path, [stream.getvalue()])


class _Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def model(self, model: Model) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            "default_dtype": model.default_dtype,
            "inputs": [self._input(each) for each in model.inputs],
            "arguments": [self._item(each) for each in model.arguments],
            "tensors": [self._member(each) for each in model.members],
            "eval": self._graph(model.evaluation),
            "train": model.training if isinstance(model.training, str) else self._graph(model.training),
        }

    def _input(self, spec: InputSpec) -> dict[str, Any]:
        shape = [None if size == -1 else size for size in spec.shape]
        return {"name": spec.name, "dtype": dtypes.as_numpy(spec.dtype).name, "shape": shape}

    def _member(self, member: Member) -> dict[str, Any]:
        x = member.tensor
        parameter = {"name": x.name, "trainable": x.trainable} if isinstance(x, Parameter) else None
        return {"keys": member.keys, "parameter": parameter, "array": self._array(x._data)}

    def _array(self, array: Any) -> dict[str, Any]:
        entry = f"arrays/{len(self._archive.filelist)}"
        self._archive.writestr(zipfile.ZipInfo(entry), np.asarray(array, array.dtype.newbyteorder("<")).tobytes())
        return {"entry": entry, "dtype": array.dtype.name, "shape": array.shape}

    def _graph(self, graph: Graph) -> dict[str, Any]:
        return {"calls": [self._call(each) for each in graph.calls], "outputs": self._item(graph.outputs)}

    def _call(self, call: Call) -> dict[str, Any]:
        args, kwargs = self._item(list(call.args)), {key: self._item(each) for key, each in call.kwargs.items()}
        return {"op": call.op, "args": args, "kwargs": kwargs, "results": call.results, "grad": call.grad}

    def _item(self, item: Any) -> Any:
        match item:
            case Value(index):
                return {"value": index}
            case Held(index):
                return {"tensor": index}
            case np.ndarray() | np.number() | np.bool_():
                return {"array" if isinstance(item, np.ndarray) else "scalar": self._array(item)}
            case float() if not math.isfinite(item):
                return {"float": repr(item)}
            case complex():
                return {"complex": self._item([item.real, item.imag])}
            case list():
                return [self._item(each) for each in item]
            case tuple():
                return {"tuple": self._item(list(item))}
            case dict():
                return {"dict": [self._item([key, each]) for key, each in item.items()]}
            case slice() | range():
                return {type(item).__name__: self._item([item.start, item.stop, item.step])}
            case dtypes.DType():
                return {"dtype": dtypes.as_numpy(item).name}
        return {"ellipsis": None} if item is ... else item


def read(path: str, label: str) -> Model:
    """Any fault of the file's is a ValueError that names it."""
    stem = path.removesuffix(SUFFIX)
    if not os.path.exists(path):
        if foreign := [name for name in (stem, *(stem + each for each in _PADDLES)) if os.path.isfile(name)]:
            raise ValueError(
                f"{label}: {foreign[0]} is not a {SUFFIX} file. Paddle's own saved models cannot be read: build the "
                "model from its source, load its state dict, and save it with jit.save"
            )
        raise FileNotFoundError(f"{label}: there is no file {path}")
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _Reader(archive).model()
        except _Unreadable as error:
            raise ValueError(f"{label}: {path} {error}") from None
        except (*_DAMAGE, OSError) as error:
            raise ValueError(
                f"{label}: {path} is damaged, or is no saved model: {type(error).__name__}: {error}"
            ) from None


def _typed(item: Any, kind: Any) -> Any:
    if not isinstance(item, kind):
        raise TypeError(f"{item!r:.40} is out of place")
    return item


class _Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._ops = vocabulary() | sizes.OPS
        self._builders: dict[str, Callable[[Any], Any]] = {
            "value": lambda index: Value(_typed(index, int)),
            "tensor": lambda index: Held(_typed(index, int)),
            "array": self._array,
            "scalar": lambda entry: self._array(entry)[()],
            "float": float,
            "complex": lambda parts: complex(*self._item(parts)),
            "tuple": lambda items: tuple(self._item(items)),
            "dict": lambda pairs: dict(self._item(pairs)),
            "slice": lambda parts: slice(*self._item(parts)),
            "range": lambda parts: range(*self._item(parts)),
            "dtype": lambda name: dtypes.BY_NUMPY[np.dtype(_typed(name, str))],
            "ellipsis": lambda _: ...,
        }

    def _bytes(self, entry: str) -> bytes:
        if self._archive.getinfo(entry).compress_type != zipfile.ZIP_STORED:  # It could expand without limit.
            raise _Unreadable("has been compressed. Its entries must be stored as they are")
        return self._archive.read(entry)

    def model(self) -> Model:
        document = json.loads(self._bytes(_DOCUMENT)) if _DOCUMENT in self._archive.namelist() else {}
        if document.get("format") != FORMAT:
            raise _Unreadable("is a ZIP archive, but not a saved model")
        if _typed(document["version"], int) != VERSION:
            raise _Unreadable(
                f"has version {document['version']!r} of the format, and this release reads version {VERSION}. "
                "Upgrade sot-jit"
            )
        inputs = tuple(
            InputSpec(each["shape"], _typed(each["dtype"], str), _typed(each["name"], str | None))
            for each in document["inputs"]
        )
        arguments = tuple(self._item(document["arguments"]))
        if references(arguments) != [Value(index) for index in range(len(inputs))]:
            raise ValueError("the arguments do not hold each input once")
        members = tuple(self._member(each) for each in document["tensors"])
        given = {*references(arguments), *map(Held, range(len(members)))}
        evaluation, training = self._graph(document["eval"], given), document["train"]
        training = training if isinstance(training, str) else self._graph(training, given)
        if document["default_dtype"] not in ("float16", "float32", "float64"):
            raise ValueError("the default dtype is no float")
        return Model(inputs, arguments, members, evaluation, training, document["default_dtype"])

    def _member(self, entry: dict[str, Any]) -> Member:
        array, parameter = self._array(entry["array"]), entry["parameter"]
        keys = tuple(_typed(key, str) for key in _typed(entry["keys"], list))
        if parameter is None:
            return Member(Tensor(array), keys)
        name = unique_name.generate(_typed(parameter["name"], str))
        return Member(Parameter.described(array, name, ParamAttr(trainable=_typed(parameter["trainable"], bool))), keys)

    def _array(self, entry: dict[str, Any]) -> Any:
        dtype = np.dtype(_typed(entry["dtype"], str))
        if dtype.kind not in "biufc":
            raise TypeError(f"{dtype} is no type of numbers")
        return np.frombuffer(self._bytes(entry["entry"]), dtype.newbyteorder("<")).reshape(entry["shape"]).astype(dtype)

    def _graph(self, entry: dict[str, Any], given: set[Any]) -> Graph:
        graph = Graph(tuple(self._call(each) for each in entry["calls"]), self._item(entry["outputs"]))
        defined = set(given)
        for call in graph.calls:
            if not defined.issuperset(call.reads()) or not defined.isdisjoint(map(Value, call.results)):
                raise ValueError(f"a call of {call.op} reads a value that does not exist, or redefines one")
            defined.update(map(Value, call.results))
        if not defined.issuperset(references(graph.outputs)):
            raise ValueError("an output does not exist")
        return graph

    def _call(self, entry: dict[str, Any]) -> Call:
        op, args = _typed(entry["op"], str), tuple(self._item(_typed(entry["args"], list)))
        kwargs = {key: self._item(each) for key, each in entry["kwargs"].items()}
        if op not in self._ops:
            raise _Unreadable(f"calls the op {op!r:.80}, which this release does not have. A newer one may")
        try:
            inspect.signature(self._ops[op]).bind(*args, **kwargs)
        except TypeError as error:
            raise _Unreadable(f"calls {op} in a way that this release does not know: {error}") from None
        results = tuple(_typed(each, int) for each in entry["results"])
        return Call(op, args, kwargs, results, _typed(entry["grad"], bool))

    def _item(self, item: Any) -> Any:
        if isinstance(item, dict):
            [(kind, content)] = item.items()
            return self._builders[kind](content)
        return [self._item(each) for each in item] if isinstance(item, list) else item
