"""Multi-head attention, with the caches that make decoding incremental."""

from typing import Any, NamedTuple

from tensor.core import Tensor
from tensor.nn import functional as F
from tensor.nn.layer import Layer
from tensor.nn.layers.common import Linear
from tensor.ops.creation import full
from tensor.ops.network.attention import attention_weights
from tensor.ops.products import matmul
from tensor.ops.shape import concat, flatten, reshape, transpose


class Cache(NamedTuple):
    """The keys and values of the positions so far, [batch, heads, length, depth]. Each call adds its own."""

    k: Tensor
    v: Tensor


class StaticCache(NamedTuple):
    """Keys and values that stay the same from call to call, such as those of an encoder's output."""

    k: Tensor
    v: Tensor


def additive_mask(attn_mask: Tensor | None, dtype: Any) -> Tensor | None:
    """A mask of any kind as what is added to the scores, for models that compute the attention themselves."""
    if attn_mask is None:
        return None
    return attn_mask.astype(dtype) if attn_mask.is_floating_point() else (attn_mask.astype(dtype) - 1) * 1e9


class MultiHeadAttention(Layer):
    Cache, StaticCache = Cache, StaticCache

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
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.need_weights = dropout, need_weights
        self.q_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)
        self.k_proj = Linear(self.kdim, embed_dim, weight_attr, bias_attr)
        self.v_proj = Linear(self.vdim, embed_dim, weight_attr, bias_attr)
        self.out_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """A float mask is added to the scores. A bool or integer mask is false where attention is barred.

        The output is followed by the weights if they are needed, and by the new cache if one is given.
        """
        q = self._by_head(self.q_proj(query))
        if isinstance(cache, StaticCache):
            k, v = cache
        else:
            k, v = self.compute_kv(query if key is None else key, query if value is None else value)
        if isinstance(cache, Cache):
            k, v = concat([cache.k, k], 2), concat([cache.v, v], 2)
            cache = Cache(k, v)
        elif cache is not None and not isinstance(cache, StaticCache):
            raise TypeError(f"MultiHeadAttention: cache must come from gen_cache, not be a {type(cache).__name__}")
        weights = F.dropout(
            attention_weights(q, k, attn_mask, self.head_dim**-0.5), self.dropout, training=self.training
        )
        output = self.out_proj(flatten(transpose(matmul(weights, v), [0, 2, 1, 3]), 2))
        if cache is None:
            return (output, weights) if self.need_weights else output
        return (output, weights, cache) if self.need_weights else (output, cache)

    def compute_kv(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        return self._by_head(self.k_proj(key)), self._by_head(self.v_proj(value))

    def gen_cache(self, key: Tensor, value: Tensor | None = None, type: Any = Cache) -> Any:
        """A `StaticCache` of these inputs, if that is the `type`.

        Otherwise a `Cache`: an empty one for the batch of `key`, or one that holds `key` and `value` as they are.
        """
        if type is StaticCache:
            return StaticCache(*self.compute_kv(key, key if value is None else value))
        if value is not None:
            return Cache(key, value)
        empty = [key.shape[0], self.num_heads, 0, self.head_dim]
        return Cache(full(empty, 0, key.dtype), full(empty, 0, key.dtype))

    def _by_head(self, x: Tensor) -> Tensor:
        if x.ndim != 3:
            raise ValueError(f"MultiHeadAttention: inputs must be [batch, length, features], not {x.shape}")
        return transpose(reshape(x, [0, 0, self.num_heads, self.head_dim]), [0, 2, 1, 3])
