"""Attention."""

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array
from tensor.ops.arguments import refuse
from tensor.ops.define import primitive, signature
from tensor.ops.network.activations import softmax
from tensor.ops.network.arguments import positions, require_floats
from tensor.ops.network.dropout import dropout
from tensor.ops.operands import cast
from tensor.ops.products import matmul
from tensor.ops.search import where
from tensor.ops.shape import transpose

_BY_HEAD = (0, 2, 1, 3)


def attention_weights(query: Tensor, key: Tensor, mask: Tensor | None, scale: float) -> Tensor:
    """Returns the softmax of the scores of a query and a key that are [batch, heads, length, depth].

    A float mask is added to the scores. Any other is false where attention is barred.
    """
    scores = matmul(query * scale, key, transpose_y=True)
    if mask is None:
        return softmax(scores)
    if mask._data.dtype.kind == "f":
        return softmax(scores + cast(mask, scores.dtype))
    # A finite penalty keeps a row that is barred throughout from becoming NaN.
    penalty = 1e4 if scores._data.dtype.itemsize == 2 else 1e9
    return softmax(where(cast(mask, "bool"), scores, scores - penalty))


@primitive
def _causal_mask(query: Array, key: Array) -> Array:
    return arrays.arange(query.shape[1])[:, None] >= arrays.arange(key.shape[1])


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> Tensor:
    """Attends to the values. The operands and the result are [batch, length, heads, depth]."""
    label, operands = "scaled_dot_product_attention", (query, key, value)
    refuse(label, "backend", backend is not None)
    require_floats(label, *operands)
    if any(each.ndim != 4 for each in operands):
        raise ValueError(f"{signature(label, operands)}: the operands must be [batch, length, heads, depth]")
    heads, shared = query._data.shape[2], key._data.shape[2]
    if heads != shared and not enable_gqa:
        raise ValueError(f"{signature(label, operands)}: without enable_gqa, the operands must have as many heads")
    if heads != shared and shared != 1 and heads != 1:
        if heads % shared:
            raise ValueError(f"{signature(label, operands)}: the key's heads must divide the query's")
        owners = positions(query, axis=2) // arrays.fixed(heads // shared)
        key, value = key[:, :, owners], value[:, :, owners]
    if is_causal and attn_mask is not None:
        raise ValueError(f"{label}: give attn_mask or is_causal, not both")
    mask = _causal_mask(query, key) if is_causal else attn_mask
    query, key, value = (transpose(each, _BY_HEAD) for each in (query, key, value))
    weights = attention_weights(
        query, key, mask, arrays.fixed(query._data.shape[-1]) ** -0.5 if scale is None else scale
    )
    return transpose(matmul(dropout(weights, dropout_p, training=training), value), _BY_HEAD)
