"""What users have saved must load in every later release.

The files in `recorded/saved_models/` were written by the release that introduced their version of the format, and are
never written again. `ops.txt` lists calls that such files may hold. Lines may be added to it, and none may change.
`tools/record_saved_models.py` adds what is missing.
"""

import inspect
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from deployed_models import assert_close

import tensor as T
from tensor.jit.models import sizes
from tensor.static.vocabulary import vocabulary

FOLDER = Path(__file__).parent / "recorded" / "saved_models"
FILES = sorted(FOLDER.glob("*.sotmodel"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_file_of_an_earlier_release_gives_its_recorded_results(file):
    recorded, model = np.load(file.with_suffix(".npz")), T.jit.load(file)
    inputs, outputs = ([recorded[key] for key in recorded if key.startswith(kind)] for kind in ("input", "output"))
    assert_close(model(*inputs), outputs, 1e-4)
    sum(x.square().sum() for x in T.core.trees.leaves(model.train()(*inputs))).backward()
    assert all(x.grad.isfinite().all() for x in model.parameters() if x.trainable)


def test_every_kind_of_value_is_in_some_kept_file():
    kinds = set()
    for file in FILES:
        json.loads(zipfile.ZipFile(file).read("model.json"), object_hook=lambda item: kinds.update(item) or item)
    assert kinds >= set("value tensor array scalar float complex tuple dict slice range dtype ellipsis".split())


def test_no_op_has_lost_its_name_or_changed_its_parameters():
    ops, broken = vocabulary() | sizes.OPS, []
    for line in (FOLDER / "ops.txt").read_text().splitlines():
        name, _, text = line.partition("(")
        old = list(
            inspect.signature(eval(f"lambda {text[:-1]}: None", {"inf": np.inf, "paddle": T})).parameters.values()
        )
        new = inspect.signature(ops[name]).parameters if name in ops else {}
        kept = [each.replace(annotation=each.empty) for each in new.values() if each.name in {x.name for x in old}]
        by_position = [each.name for each in old if each.kind <= each.POSITIONAL_OR_KEYWORD]
        added = [each for each in new.values() if each.name not in {x.name for x in old}]
        is_needed = any(x.default is x.empty and x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD) for x in added)
        if name not in ops or kept != old or list(new)[: len(by_position)] != by_position or is_needed:
            broken.append(line)
    assert broken == []


def test_the_table_holds_only_ops():
    assert {"matmul", "nn.functional.conv2d", "linalg.solve", "fft.rfft", "Tensor.fill_"} <= set(vocabulary())
    assert not {
        "save",
        "load",
        "seed",
        "manual_seed",
        "set_rng_state",
        "set_default_dtype",
        "grad",
        "Tensor.backward",
    } & set(vocabulary())
