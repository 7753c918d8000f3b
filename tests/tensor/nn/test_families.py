"""The wider families of `nn`, the training tools and `vision` give what real Paddle gave, eagerly and as one graph."""

import layer_families
import network_programs as programs
import pytest
import training_tools

import sot
import tensor

RUNS = {
    kind.__name__: (table, kind, run) for table in (layer_families, training_tools) for kind, run in table.KINDS.items()
}
CASES = [f"{label}/{name}" for label, (_, kind, _) in RUNS.items() for name in kind(tensor)]
# Compiling takes time, so these stand for the others: between them they use each new primitive.
TRACED = {
    "functions": "nearest_scale bilinear_like bicubic_antialias grid_bilinear_reflection_False affine_grid pad_crop "
    "pad_reflect unfold fold pixel_shuffle max_unpool2d gaussian_nll_loss triplet_own_distance ctc_loss",
    "layers": "BatchNorm InstanceNorm2D TransformerDecoder_cache spectral_norm",
    "detection": "roi_align roi_pool deform_conv2d",
    "optimizers": "Adagrad Lamb",
}


def check(case, *wrap):
    label, name = case.split("/")
    table, _, run = RUNS[label]
    programs.assert_recorded(run(tensor, name, *wrap), case, table.RECORDING)


@pytest.mark.parametrize("case", CASES)
def test_eager(case):
    check(case)


@pytest.mark.parametrize("case", [f"{label}/{name}" for label, names in TRACED.items() for name in names.split()])
def test_traced(case):
    made = []

    def whole(function):
        made.append(tensor.jit.to_static(lambda *args: function(*args), full_graph=True))
        return made[0]

    check(case, whole)
    stats = sot.stats(made[0])
    assert stats.graphs == 1 and not stats.breaks and not stats.fallbacks
