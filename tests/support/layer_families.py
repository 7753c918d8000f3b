"""Tables of calls to `nn` in Paddle's API, whose results `tools/record_paddle.py` records in `families.npz`."""

import network_programs as programs
import numpy as np
from network_programs import fixed, ints, real, unit

RECORDING = "families"


def bound(function, *args, **kwargs):
    """Fixes the arguments that follow the tensors."""
    return lambda *inputs: function(*inputs, *args, **kwargs)


def resizing(F):
    line, image, volume, resize = real(1, 2, 5), real(1, 2, 4, 5), real(1, 1, 3, 2, 4), F.interpolate
    return {
        "nearest_size": (bound(resize, [7, 3]), image),
        "nearest_scale": (bound(resize, scale_factor=1.7), image),
        "nearest_3d": (bound(F.upsample, scale_factor=2), volume),
        "nearest_last": (bound(resize, [3, 6], data_format="NHWC"), image),
        "linear": (bound(resize, [8], mode="linear"), line),
        "bilinear": (bound(resize, [7, 3], mode="bilinear"), image),
        "bilinear_corners": (bound(resize, [7, 1], mode="bilinear", align_corners=True), image),
        "bilinear_origins": (bound(resize, [6, 7], mode="bilinear", align_mode=1), image),
        "bilinear_scale": (bound(resize, scale_factor=[1.3, 0.7], mode="bilinear"), image),
        "bilinear_recomputed": (bound(resize, None, 1.3, "bilinear", recompute_scale_factor=True), image),
        "bilinear_like": (lambda x, y: resize(x, y.shape[2:], mode="bilinear") * y, image, real(1, 1, 6, 7)),
        "bilinear_antialias": (bound(resize, [3, 2], mode="bilinear", antialias=True), real(1, 1, 7, 6)),
        "bicubic": (bound(resize, [7, 3], mode="bicubic"), image),
        "bicubic_corners": (bound(resize, scale_factor=2, mode="bicubic", align_corners=True), image),
        "bicubic_antialias": (bound(resize, [3, 8], mode="bicubic", antialias=True), real(1, 1, 7, 6)),
        "trilinear": (bound(resize, [4, 3, 3], mode="trilinear"), volume),
        "area": (bound(resize, [2, 3], mode="area"), image),
    }


def sampling(F):
    image, grid = real(2, 2, 3, 4), real(2, 2, 3, 2)
    table = {
        f"grid_{mode}_{padding}_{corners}": (bound(F.grid_sample, mode, padding, corners), image, grid)
        for mode, padding, corners in [
            *[("bilinear", each, corners) for each in ("zeros", "border", "reflection") for corners in (True, False)],
            ("nearest", "zeros", True),
            ("nearest", "reflection", False),
        ]
    }
    return table | {
        "grid_3d": (F.grid_sample, real(1, 2, 2, 3, 3), real(1, 2, 1, 2, 3, low=-1.2, high=1.2)),
        "affine_grid": (bound(F.affine_grid, [2, 1, 3, 4]), real(2, 2, 3)),
        "affine_grid_3d": (bound(F.affine_grid, [1, 1, 2, 3, 2], False), real(1, 3, 4)),
    }


def rearranging(F):
    image, line = real(1, 2, 3, 4), real(1, 2, 4)

    def unpooled(rank, *options):
        pool, unpool = getattr(F, f"max_pool{rank}d"), getattr(F, f"max_unpool{rank}d")
        return lambda x: unpool(*pool(x, *options, return_mask=True), *options)

    return {
        "pad_spatial": (bound(F.pad, [1, 0, 2, 1], value=3.0), image),
        "pad_every_axis": (bound(F.pad, [0, 1, 0, 0, 1, 0, 0, 2]), image),
        "pad_from_the_right": (bound(F.pad, [0, 1, 0, 0, 1, 0, 0, 2], pad_from_left_axis=False), image),
        "pad_last_axis": (bound(F.pad, [1, 2]), image),
        "pad_last": (bound(F.pad, [1, 0, 2, 1], data_format="NHWC"), image),
        "pad_crop": (bound(F.pad, [-1, 1, 0, -1]), image),
        "pad_reflect": (bound(F.pad, [3, 1, 0, 2], "reflect"), image),
        "pad_replicate": (bound(F.pad, [2, 0, 1, 1, 0, 2], "replicate"), real(1, 1, 2, 2, 3)),
        "pad_circular": (bound(F.pad, [4, 1], "circular"), line),
        "unfold": (bound(F.unfold, [2, 3], [1, 2], [1, 0, 0, 1], [2, 1]), image),
        "fold": (bound(F.fold, [3, 4], 2, [1, 2], 1), real(1, 8, 12)),
        "pixel_shuffle": (bound(F.pixel_shuffle, 2), real(1, 8, 2, 3)),
        "pixel_shuffle_last": (bound(F.pixel_shuffle, 2, "NHWC"), real(1, 2, 3, 8)),
        "pixel_unshuffle": (bound(F.pixel_unshuffle, 2), real(1, 2, 4, 6)),
        "channel_shuffle": (bound(F.channel_shuffle, 3), real(1, 6, 1, 2)),
        "temporal_shift": (bound(F.temporal_shift, 3), real(6, 4, 1, 2)),
        "max_pool_mask": (bound(F.max_pool2d, 3, 2, 1, True), real(1, 2, 5, 4)),
        "adaptive_max_pool_mask": (bound(F.adaptive_max_pool2d, [2, 2], True), real(1, 2, 5, 4)),
        "max_unpool1d": (unpooled(1, 2), line),
        "max_unpool2d": (unpooled(2, 2, 2), real(2, 2, 4, 4)),
        "max_unpool3d": (unpooled(3, 2), real(1, 1, 2, 4, 2)),
        "lp_pool2d": (bound(F.lp_pool2d, 3, 2, 1), unit(1, 2, 3, 4)),
        "sequence_mask": (bound(F.sequence_mask, 4), fixed([[1, 3], [0, 4]])),
    }


def activations(F):
    x = real(3, 4, low=-3, high=3)
    plain = "selu hardshrink softshrink tanhshrink thresholded_relu glu".split()
    return {name: (getattr(F, name), x) for name in plain} | {
        "celu": (bound(F.celu, 0.7), x),
        "swiglu": (F.swiglu, x),
        "maxout": (bound(F.maxout, 2), real(1, 4, 2, 2)),
        "rrelu": (bound(F.rrelu, training=False), x),
        "relu_": (lambda x: F.relu_(x * 2), x),
        "instance_norm": (lambda x, w, b: F.instance_norm(x, weight=w, bias=b), real(2, 3, 5), real(3), real(3)),
        "local_response_norm": (bound(F.local_response_norm, 4, 0.5), real(1, 5, 2, 2)),
        "cosine_similarity": (F.cosine_similarity, x, x),
        "cosine_similarity_broadcast": (F.cosine_similarity, x, real(3, 1)),
        "pairwise_distance": (bound(F.pairwise_distance, 3.0), x, x),
        "grouped_attention": (F.scaled_dot_product_attention, real(1, 3, 4, 2), real(1, 3, 2, 2), real(1, 3, 2, 2)),
    }


def losses(F):
    x, row, signs = real(3, 4), real(3), fixed([1, -1, -1], "float64")
    hot = fixed(np.eye(3, 4), "float64")
    texts = fixed([[1, 1, 2], [3, 2, 0]], "int32"), fixed([6, 4]), fixed([3, 2])
    return {
        "square_error_cost": (F.square_error_cost, x, x),
        "log_loss": (F.log_loss, unit(3, 1), fixed([[1], [0], [1]], "float64")),
        "softmax_with_cross_entropy": (F.softmax_with_cross_entropy, x, fixed([[1], [-100], [3]])),
        "label_smooth": (F.label_smooth, unit(3, 4)),
        "sigmoid_focal_loss": (F.sigmoid_focal_loss, x, hot, fixed([2.0], "float64")),
        "dice_loss": (F.dice_loss, unit(2, 3, 4), ints(2, 3, 1, high=4)),
        "poisson_nll_loss": (bound(F.poisson_nll_loss, False, True), unit(3, 4), fixed(np.eye(3, 4) * 3, "float64")),
        "gaussian_nll_loss": (bound(F.gaussian_nll_loss, True, 0.3), x, x, fixed([0.1, 0.5, 2], "float64")),
        "margin_ranking_loss": (bound(F.margin_ranking_loss, 0.5), row, row, signs),
        "hinge_embedding_loss": (F.hinge_embedding_loss, row, signs),
        "cosine_embedding_loss": (bound(F.cosine_embedding_loss, -0.5, "none"), x, x, fixed([1, -1, -1])),
        "soft_margin_loss": (F.soft_margin_loss, row, signs),
        "multi_label_soft_margin_loss": (F.multi_label_soft_margin_loss, x, hot),
        "multi_margin_loss": (bound(F.multi_margin_loss, 2), x, ints(3, high=4)),
        "multi_label_margin_loss": (F.multi_label_margin_loss, real(2, 4), fixed([[3, 0, -1, 1], [2, -1, -1, -1]])),
        "triplet_margin_loss": (bound(F.triplet_margin_loss, 2.0, swap=True), x, x, x),
        "triplet_own_distance": (
            bound(F.triplet_margin_with_distance_loss, lambda a, b: (a - b).abs().sum(-1), 3.0),
            *[x] * 3,
        ),
        "npair_loss": (F.npair_loss, x, x, fixed([0, 1, 0], "float64")),
        "ctc_loss": (F.ctc_loss, real(6, 2, 4), *texts),
    }


def functions(paddle):
    """name -> (function, *inputs)"""
    groups = resizing, sampling, rearranging, activations, losses
    return {name: case for group in groups for name, case in group(paddle.nn.functional).items()}


def layers(paddle):
    """name -> (constructor, *inputs)"""
    nn = paddle.nn
    image, sequence, x, lengths = real(2, 2, 3, 4), real(2, 3, 4), real(3, 4), fixed([2, 3])

    class Calls(nn.Layer):
        def __init__(self, inner, call):
            super().__init__()
            self.inner, self.call = inner, call

        def forward(self, *inputs):
            return self.call(self.inner, *inputs)

    def with_lengths(layer, x, lengths):
        return layer(x, None, lengths)

    def masked(model, source, target):
        return model(source, target, tgt_mask=model.generate_square_subsequent_mask(3))

    def decoded(decoder, target, memory):
        cache, outputs = decoder.gen_cache(memory), []
        for step in range(2):
            output, cache = decoder(target[:, step : step + 1], memory, None, None, cache)
            outputs.append(output)
        return outputs

    def decoder():
        return nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 3, 0.0, normalize_before=True), 2)

    def spectral():
        layer = nn.utils.spectral_norm(nn.Linear(4, 3), n_power_iterations=2)
        layer.weight_u.set_value(np.array([0.6, 0, 0.8], "float32"))
        return layer

    return {
        "BatchNorm": (lambda: nn.BatchNorm(2, "relu", momentum=0.7), image),
        "BatchNorm_test": (lambda: nn.BatchNorm(4, is_test=True, data_layout="NHWC"), image),
        "BatchNorm_global": (lambda: nn.BatchNorm(4, use_global_stats=True), x),
        "InstanceNorm2D": (lambda: nn.InstanceNorm2D(2), image),
        "SpectralNorm": (
            lambda: nn.SpectralNorm([2, 3, 4], 1, 2),
            fixed(np.arange(24).reshape(2, 3, 4) % 5, "float64"),
        ),
        "Conv2D_reflect": (lambda: nn.Conv2D(2, 2, 3, padding=2, padding_mode="reflect"), image),
        "Upsample": (lambda: nn.Upsample([4, 5], mode="bicubic"), image),
        "UpsamplingBilinear2D": (lambda: nn.UpsamplingBilinear2D(scale_factor=2), real(1, 1, 2, 3)),
        "Pad2D": (lambda: nn.Pad2D(1, "replicate"), image),
        "ReflectionPad1D": (lambda: nn.ReflectionPad1D([1, 2]), sequence),
        "Unfold": (lambda: nn.Unfold(2, 1, 1, 2), image),
        "Unflatten": (lambda: nn.Unflatten(1, [2, -1]), x),
        "Softmax2D": (nn.Softmax2D, image),
        "TripletMarginLoss": (lambda: nn.TripletMarginLoss(3.0, 1.0, reduction="sum"), x, x, x),
        "SimpleRNN": (lambda: Calls(nn.SimpleRNN(4, 2, 2, "bidirect"), with_lengths), sequence, lengths),
        "BiRNN": (lambda: nn.BiRNN(nn.SimpleRNNCell(4, 2, "relu"), nn.LSTMCell(4, 2)), sequence),
        "Transformer": (lambda: Calls(nn.Transformer(4, 2, 1, 1, 3, 0.0), masked), real(2, 2, 4), sequence),
        "TransformerDecoder_cache": (lambda: Calls(decoder(), decoded), real(2, 2, 4), sequence),
        "weight_norm": (lambda: nn.utils.weight_norm(nn.Conv2D(2, 3, 2), dim=1), image),
        "weight_norm_whole": (lambda: nn.utils.weight_norm(nn.Linear(4, 2), dim=None), x),
        "spectral_norm": (spectral, x),
    }


def results(paddle, call, inputs, parameters=()):
    """The outputs, then the gradients. One that does not exist counts as zeros."""
    outputs = programs.leaves(call(*inputs))
    if tracked := [out for out in outputs if not out.stop_gradient and out.dtype == paddle.float32]:
        programs.weighted_sum(paddle, tracked).backward()
    sources = [each for each in (*inputs, *parameters) if not each.stop_gradient]
    grads = [paddle.zeros_like(each) if each.grad is None else each.grad for each in sources]
    return [each.numpy() for each in outputs + grads]


def run_function(paddle, name, wrap=lambda call: call):
    call, *makers = functions(paddle)[name]
    return results(paddle, wrap(call), programs.tensors(paddle, name, makers))


def run_layer(paddle, name, wrap=lambda call: call):
    make, *makers = layers(paddle)[name]
    layer = programs.with_weights(name, make())
    found = results(paddle, wrap(layer), programs.tensors(paddle, name, makers), layer.parameters())
    frozen = [each.numpy() for each in layer.parameters() if each.stop_gradient]
    return [*found, *frozen, np.array(list(layer.state_dict()))]


KINDS = {functions: run_function, layers: run_layer}
