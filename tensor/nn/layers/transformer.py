"""Attention layers."""

from typing import Any

from tensor.core import Tensor
from tensor.nn import functional as F
from tensor.nn.layer import Layer
from tensor.nn.layers.common import Dropout, Linear
from tensor.nn.layers.containers import LayerList
from tensor.nn.layers.norms import LayerNorm
from tensor.ops.arguments import refuse
from tensor.ops.network.attention import attention_weights
from tensor.ops.products import matmul
from tensor.ops.shape import flatten, reshape, transpose


class MultiHeadAttention(Layer):
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(f"MultiHeadAttention: num_heads={num_heads} must divide embed_dim={embed_dim}")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.dropout, self.need_weights = dropout, need_weights
        self.q_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)
        self.k_proj = Linear(kdim or embed_dim, embed_dim, weight_attr, bias_attr)
        self.v_proj = Linear(vdim or embed_dim, embed_dim, weight_attr, bias_attr)
        self.out_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: None = None,
    ) -> Any:
        """A float mask is added to the scores. A bool or integer mask is false where attention is barred."""
        refuse("MultiHeadAttention", "cache", cache is not None)
        q = self._by_head(self.q_proj(query))
        k = self._by_head(self.k_proj(query if key is None else key))
        v = self._by_head(self.v_proj(query if value is None else value))
        weights = F.dropout(
            attention_weights(q, k, attn_mask, self.head_dim**-0.5), self.dropout, training=self.training
        )
        output = self.out_proj(flatten(transpose(matmul(weights, v), [0, 2, 1, 3]), 2))
        return (output, weights) if self.need_weights else output

    def _by_head(self, x: Tensor) -> Tensor:
        if x.ndim != 3:
            raise ValueError(f"MultiHeadAttention: inputs must be [batch, length, features], not {x.shape}")
        return transpose(reshape(x, [0, 0, self.num_heads, self.head_dim]), [0, 2, 1, 3])


class TransformerEncoderLayer(Layer):
    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        """An attr may be a pair: for the attention, and for the feed-forward part."""
        super().__init__()
        options = dropout, activation, attn_dropout, act_dropout, normalize_before, weight_attr, bias_attr
        self._config = d_model, nhead, dim_feedforward, *options, layer_norm_eps
        if activation not in F.__all__:
            raise ValueError(f"TransformerEncoderLayer: there is no activation named {activation!r}")
        weights, biases = (
            each if isinstance(each, list | tuple) else (each, each) for each in (weight_attr, bias_attr)
        )
        self.normalize_before, self.activation = normalize_before, getattr(F, activation)
        attn_dropout = dropout if attn_dropout is None else attn_dropout
        self.self_attn = MultiHeadAttention(d_model, nhead, attn_dropout, weight_attr=weights[0], bias_attr=biases[0])
        self.linear1 = Linear(d_model, dim_feedforward, weights[1], biases[1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weights[1], biases[1])
        self.norm1, self.norm2 = LayerNorm(d_model, layer_norm_eps), LayerNorm(d_model, layer_norm_eps)
        self.dropout1, self.dropout2 = Dropout(dropout), Dropout(dropout)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: None = None) -> Any:
        refuse("TransformerEncoderLayer", "cache", cache is not None)
        if self.normalize_before:
            src = src + self._attend(self.norm1(src), src_mask)
            return src + self._feed_forward(self.norm2(src))
        src = self.norm1(src + self._attend(src, src_mask))
        return self.norm2(src + self._feed_forward(src))

    def _attend(self, x: Tensor, mask: Tensor | None) -> Any:
        return self.dropout1(self.self_attn(x, x, x, mask))

    def _feed_forward(self, x: Tensor) -> Any:
        return self.dropout2(self.linear2(self.dropout(self.activation(self.linear1(x)))))


class TransformerEncoder(Layer):
    """The layers after the first are built with its arguments, and get weights of their own."""

    def __init__(self, encoder_layer: TransformerEncoderLayer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__()
        kind = type(encoder_layer)
        self.layers = LayerList(
            [kind(*encoder_layer._config) if depth else encoder_layer for depth in range(num_layers)]
        )
        self.num_layers, self.norm = num_layers, norm

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: None = None) -> Any:
        refuse("TransformerEncoder", "cache", cache is not None)
        for layer in self.layers:
            src = layer(src, src_mask)
        return src if self.norm is None else self.norm(src)
