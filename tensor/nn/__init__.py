"""Layers, as in `paddle.nn`."""

# ruff: noqa: I001
# fmt: off
from tensor.core import names as _names
from tensor.nn import functional, init, initializer, utils
from tensor.nn.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from tensor.nn.constructors import name_after_classes as _name_after_classes
from tensor.nn.layer import Layer
from tensor.nn.layers.activations import (
    CELU, ELU, GELU, GLU, SELU, Hardshrink, Hardsigmoid, Hardswish, Hardtanh, LeakyReLU, LogSigmoid, LogSoftmax, Maxout,
    Mish, PReLU, RReLU, ReLU, ReLU6, Sigmoid, Silu, Softmax, Softmax2D, Softplus, Softshrink, Softsign, Swish, Tanh,
    Tanhshrink, ThresholdedReLU,
)
from tensor.nn.layers.attention import MultiHeadAttention
from tensor.nn.layers.cells import GRUCell, LSTMCell, RNNCellBase, SimpleRNNCell
from tensor.nn.layers.common import (
    Bilinear, CosineSimilarity, Embedding, Flatten, Identity, Linear, PairwiseDistance, Unflatten,
)
from tensor.nn.layers.containers import LayerDict, LayerList, ParameterDict, ParameterList, Sequential
from tensor.nn.layers.convolution import Conv1D, Conv1DTranspose, Conv2D, Conv2DTranspose, Conv3D, Conv3DTranspose
from tensor.nn.layers.dropout import AlphaDropout, Dropout, Dropout2D, Dropout3D, FeatureAlphaDropout
from tensor.nn.layers.images import (
    ChannelShuffle, Fold, PixelShuffle, PixelUnshuffle, Unfold, Upsample, UpsamplingBilinear2D, UpsamplingNearest2D,
)
from tensor.nn.layers.losses import (
    BCELoss, BCEWithLogitsLoss, CTCLoss, CosineEmbeddingLoss, CrossEntropyLoss, GaussianNLLLoss, HingeEmbeddingLoss,
    KLDivLoss, L1Loss, MSELoss, MarginRankingLoss, MultiLabelMarginLoss, MultiLabelSoftMarginLoss, MultiMarginLoss,
    NLLLoss, PoissonNLLLoss, SmoothL1Loss, SoftMarginLoss, TripletMarginLoss, TripletMarginWithDistanceLoss,
)
from tensor.nn.layers.norms import (
    BatchNorm, BatchNorm1D, BatchNorm2D, BatchNorm3D, GroupNorm, InstanceNorm1D, InstanceNorm2D, InstanceNorm3D,
    LayerNorm, LocalResponseNorm, SpectralNorm, SyncBatchNorm,
)
from tensor.nn.layers.padding import (
    CircularPad1D, CircularPad2D, CircularPad3D, ConstantPad1D, ConstantPad2D, ConstantPad3D, Pad1D, Pad2D, Pad3D,
    ReflectionPad1D, ReflectionPad2D, ReflectionPad3D, ReplicationPad1D, ReplicationPad2D, ReplicationPad3D, ZeroPad1D,
    ZeroPad2D, ZeroPad3D,
)
from tensor.nn.layers.pooling import (
    AdaptiveAvgPool1D, AdaptiveAvgPool2D, AdaptiveAvgPool3D, AdaptiveMaxPool1D, AdaptiveMaxPool2D, AdaptiveMaxPool3D,
    AvgPool1D, AvgPool2D, AvgPool3D, LPPool1D, LPPool2D, MaxPool1D, MaxPool2D, MaxPool3D, MaxUnPool1D, MaxUnPool2D,
    MaxUnPool3D,
)
from tensor.nn.layers.recurrent import GRU, LSTM, RNN, BiRNN, SimpleRNN
from tensor.nn.layers.transformer import (
    Transformer, TransformerDecoder, TransformerDecoderLayer, TransformerEncoder, TransformerEncoderLayer,
)
from tensor.nn.parameter import Parameter
from tensor.nn.paths import add_to as _add_paths

# Paddle's second spellings.
Module, ModuleDict, ModuleList, SiLU = Layer, LayerDict, LayerList, Silu
Conv1d, Conv2d, Conv3d = Conv1D, Conv2D, Conv3D
LPPool1d, LPPool2d = LPPool1D, LPPool2D
AdaptiveMaxPool1d, AdaptiveMaxPool2d, AdaptiveMaxPool3d = AdaptiveMaxPool1D, AdaptiveMaxPool2D, AdaptiveMaxPool3D
CircularPad1d, CircularPad2d, CircularPad3d = CircularPad1D, CircularPad2D, CircularPad3D
ConstantPad1d, ConstantPad2d, ConstantPad3d = ConstantPad1D, ConstantPad2D, ConstantPad3D
ReflectionPad1d, ReflectionPad2d, ReflectionPad3d = ReflectionPad1D, ReflectionPad2D, ReflectionPad3D
ReplicationPad1d, ReplicationPad2d, ReplicationPad3d = ReplicationPad1D, ReplicationPad2D, ReplicationPad3D
_add_paths(globals())
_name_after_classes(globals().values())

__all__ = [
    "CELU", "ELU", "GELU", "GLU", "GRU", "LSTM", "RNN", "SELU", "AdaptiveAvgPool1D", "AdaptiveAvgPool2D",
    "AdaptiveAvgPool3D", "AdaptiveMaxPool1D", "AdaptiveMaxPool1d", "AdaptiveMaxPool2D", "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3D", "AdaptiveMaxPool3d", "AlphaDropout", "AvgPool1D", "AvgPool2D", "AvgPool3D", "BCELoss",
    "BCEWithLogitsLoss", "BatchNorm", "BatchNorm1D", "BatchNorm2D", "BatchNorm3D", "BiRNN", "Bilinear", "CTCLoss",
    "ChannelShuffle", "CircularPad1D", "CircularPad1d", "CircularPad2D", "CircularPad2d", "CircularPad3D",
    "CircularPad3d", "ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue", "ConstantPad1D", "ConstantPad1d",
    "ConstantPad2D", "ConstantPad2d", "ConstantPad3D", "ConstantPad3d", "Conv1D", "Conv1DTranspose", "Conv1d", "Conv2D",
    "Conv2DTranspose", "Conv2d", "Conv3D", "Conv3DTranspose", "Conv3d", "CosineEmbeddingLoss", "CosineSimilarity",
    "CrossEntropyLoss", "Dropout", "Dropout2D", "Dropout3D", "Embedding", "FeatureAlphaDropout", "Flatten", "Fold",
    "GRUCell", "GaussianNLLLoss", "GroupNorm", "Hardshrink", "Hardsigmoid", "Hardswish", "Hardtanh",
    "HingeEmbeddingLoss", "Identity", "InstanceNorm1D", "InstanceNorm2D", "InstanceNorm3D", "KLDivLoss", "L1Loss",
    "LPPool1D", "LPPool1d", "LPPool2D", "LPPool2d", "LSTMCell", "Layer", "LayerDict", "LayerList", "LayerNorm",
    "LeakyReLU", "Linear", "LocalResponseNorm", "LogSigmoid", "LogSoftmax", "MSELoss", "MarginRankingLoss", "MaxPool1D",
    "MaxPool2D", "MaxPool3D", "MaxUnPool1D", "MaxUnPool2D", "MaxUnPool3D", "Maxout", "Mish", "Module", "ModuleDict",
    "ModuleList", "MultiHeadAttention", "MultiLabelMarginLoss", "MultiLabelSoftMarginLoss", "MultiMarginLoss",
    "NLLLoss", "PReLU", "Pad1D", "Pad2D", "Pad3D", "PairwiseDistance", "Parameter", "ParameterDict", "ParameterList",
    "PixelShuffle", "PixelUnshuffle", "PoissonNLLLoss", "RNNCellBase", "RReLU", "ReLU", "ReLU6", "ReflectionPad1D",
    "ReflectionPad1d", "ReflectionPad2D", "ReflectionPad2d", "ReflectionPad3D", "ReflectionPad3d", "ReplicationPad1D",
    "ReplicationPad1d", "ReplicationPad2D", "ReplicationPad2d", "ReplicationPad3D", "ReplicationPad3d", "Sequential",
    "SiLU", "Sigmoid", "Silu", "SimpleRNN", "SimpleRNNCell", "SmoothL1Loss", "SoftMarginLoss", "Softmax", "Softmax2D",
    "Softplus", "Softshrink", "Softsign", "SpectralNorm", "Swish", "SyncBatchNorm", "Tanh", "Tanhshrink",
    "ThresholdedReLU", "Transformer", "TransformerDecoder", "TransformerDecoderLayer", "TransformerEncoder",
    "TransformerEncoderLayer", "TripletMarginLoss", "TripletMarginWithDistanceLoss", "Unflatten", "Unfold", "Upsample",
    "UpsamplingBilinear2D", "UpsamplingNearest2D", "ZeroPad1D", "ZeroPad2D", "ZeroPad3D", "functional", "init",
    "initializer", "utils",
]
__getattr__ = _names.fallback(__name__)
