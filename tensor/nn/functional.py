"""The functions behind the layers, as in `paddle.nn.functional`."""

# ruff: noqa: I001
# fmt: off
from tensor.core import names as _names
from tensor.core.keywords import aliased as _aliased
from tensor.nn.triplets import triplet_margin_loss, triplet_margin_with_distance_loss
from tensor.ops.elementwise import sigmoid, tanh
from tensor.ops.network.activations import (
    celu, elu, elu_, gelu, glu, gumbel_softmax, hardshrink, hardsigmoid, hardswish, hardtanh, hardtanh_, leaky_relu,
    leaky_relu_, log_sigmoid, log_softmax, logsigmoid, maxout, mish, prelu, relu, relu6, relu_, rrelu, selu, silu,
    softmax, softmax_, softplus, softshrink, softsign, swiglu, swish, tanh_, tanhshrink, thresholded_relu,
    thresholded_relu_,
)
from tensor.ops.network.attention import scaled_dot_product_attention
from tensor.ops.network.common import bilinear, embedding, linear, one_hot, sequence_mask
from tensor.ops.network.convolution import conv1d, conv1d_transpose, conv2d, conv2d_transpose, conv3d, conv3d_transpose
from tensor.ops.network.ctc import ctc_loss
from tensor.ops.network.distances import cosine_similarity, pairwise_distance
from tensor.ops.network.dropout import alpha_dropout, dropout, dropout1d, dropout2d, dropout3d, feature_alpha_dropout
from tensor.ops.network.likelihood_losses import (
    dice_loss, gaussian_nll_loss, log_loss, poisson_nll_loss, sigmoid_focal_loss,
)
from tensor.ops.network.losses import (
    binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy, kl_div, l1_loss, label_smooth, mse_loss,
    nll_loss, smooth_l1_loss, softmax_with_cross_entropy, square_error_cost,
)
from tensor.ops.network.margin_losses import (
    cosine_embedding_loss, hinge_embedding_loss, margin_ranking_loss, multi_label_margin_loss,
    multi_label_soft_margin_loss, multi_margin_loss, npair_loss, soft_margin_loss,
)
from tensor.ops.network.norms import (
    batch_norm, group_norm, instance_norm, layer_norm, local_response_norm, normalize, rms_norm,
)
from tensor.ops.network.padding import pad, zeropad2d
from tensor.ops.network.pooling import (
    adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d, adaptive_max_pool1d, adaptive_max_pool2d,
    adaptive_max_pool3d, avg_pool1d, avg_pool2d, avg_pool3d, lp_pool1d, lp_pool2d, max_pool1d, max_pool2d, max_pool3d,
)
from tensor.ops.network.rearranging import channel_shuffle, fold, pixel_shuffle, pixel_unshuffle, temporal_shift, unfold
from tensor.ops.network.resizing import interpolate, upsample
from tensor.ops.network.sampling import affine_grid, grid_sample
from tensor.ops.network.unpooling import max_unpool1d, max_unpool2d, max_unpool3d
from tensor.ops.spellings import respelled as _respelled

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d",
    "adaptive_max_pool3d", "affine_grid", "alpha_dropout", "avg_pool1d", "avg_pool2d", "avg_pool3d", "batch_norm",
    "bilinear", "binary_cross_entropy", "binary_cross_entropy_with_logits", "celu", "channel_shuffle", "conv1d",
    "conv1d_transpose", "conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose", "cosine_embedding_loss",
    "cosine_similarity", "cross_entropy", "ctc_loss", "dice_loss", "dropout", "dropout1d", "dropout2d", "dropout3d",
    "elu", "elu_", "embedding", "feature_alpha_dropout", "fold", "gaussian_nll_loss", "gelu", "glu", "grid_sample",
    "group_norm", "gumbel_softmax", "hardshrink", "hardsigmoid", "hardswish", "hardtanh", "hardtanh_",
    "hinge_embedding_loss", "instance_norm", "interpolate", "kl_div", "l1_loss", "label_smooth", "layer_norm",
    "leaky_relu", "leaky_relu_", "linear", "local_response_norm", "log_loss", "log_sigmoid", "log_softmax",
    "logsigmoid", "lp_pool1d", "lp_pool2d", "margin_ranking_loss", "max_pool1d", "max_pool2d", "max_pool3d",
    "max_unpool1d", "max_unpool2d", "max_unpool3d", "maxout", "mish", "mse_loss", "multi_label_margin_loss",
    "multi_label_soft_margin_loss", "multi_margin_loss", "nll_loss", "normalize", "npair_loss", "one_hot", "pad",
    "pairwise_distance", "pixel_shuffle", "pixel_unshuffle", "poisson_nll_loss", "prelu", "relu", "relu6", "relu_",
    "rms_norm", "rrelu", "scaled_dot_product_attention", "selu", "sequence_mask", "sigmoid", "sigmoid_focal_loss",
    "silu", "smooth_l1_loss", "soft_margin_loss", "softmax", "softmax_", "softmax_with_cross_entropy", "softplus",
    "softshrink", "softsign", "square_error_cost", "swiglu", "swish", "tanh", "tanh_", "tanhshrink", "temporal_shift",
    "thresholded_relu", "thresholded_relu_", "triplet_margin_loss", "triplet_margin_with_distance_loss", "unfold",
    "upsample", "zeropad2d",
]

# Each op also takes Paddle's second spellings, such as `dim=`. The tracer must still follow the triplet losses.
globals().update({name: _respelled(globals()[name], name, __name__) for name in __all__ if "triplet" not in name})
globals().update({name: _aliased(eps="epsilon")(globals()[name]) for name in ("layer_norm", "normalize")})
__getattr__ = _names.fallback(__name__)
