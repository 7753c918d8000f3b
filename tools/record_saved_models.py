"""Adds to `tests/tensor/recorded/saved_models/` the ops and the files that it lacks, and changes nothing there."""

import inspect
import sys
from pathlib import Path

import numpy as np

import tensor
from tensor.jit.models import archive, sizes
from tensor.static.vocabulary import innermost, recognized, vocabulary

TESTS = Path(__file__).parents[1] / "tests"
FOLDER = TESTS / "tensor" / "recorded" / "saved_models"

sys.path.append(str(TESTS / "support"))
import deployed_models  # noqa: E402


def record_ops() -> None:
    listing = FOLDER / "ops.txt"
    lines = listing.read_text().splitlines() if listing.exists() else []
    listed = {line.partition("(")[0] for line in lines}
    first_names = {innermost(function): name for name, function in reversed(recognized())}
    for name, function in ({name: vocabulary()[name] for name in first_names.values()} | sizes.OPS).items():
        if name not in listed:
            bare = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
            lines.append(name + str(inspect.Signature(bare)))
    listing.write_text("\n".join(sorted(lines)) + "\n")


def record_model(kind: type) -> None:
    file = FOLDER / f"{kind.__name__.lower()}_v{archive.VERSION}{archive.SUFFIX}"
    if not file.exists():
        model, inputs = deployed_models.built(kind), deployed_models.inputs(kind, 1)
        tensor.jit.save(model, file, kind.spec)
        groups = {"input": inputs, "output": tensor.core.trees.leaves(model(*inputs))}
        arrays = {f"{role}{at}": x.numpy() for role, xs in groups.items() for at, x in enumerate(xs)}
        np.savez(file.with_suffix(".npz"), **arrays)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    record_ops()
    for each in [*deployed_models.MODELS, deployed_models.Constants]:
        record_model(each)
