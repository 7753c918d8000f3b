"""Dense layers, with the small ones that go between them."""

from typing import Any

from tensor.core import Tensor
from tensor.nn import functional as F
from tensor.nn.layer import Layer
from tensor.nn.layers.base import Functional, Stateless, TakesInput
from tensor.ops.network.common import padding_row, refuse_embedding_options
from tensor.ops.shape import flatten
from tensor.ops.views import unflatten


class Linear(Layer):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)


class Bilinear(Layer):
    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.bilinear(x1, x2, self.weight, self.bias)


class Embedding(Layer):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: None = None,
        norm_type: float = 2.0,
        *,
        sparse: bool = False,
        weight_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        refuse_embedding_options("Embedding", max_norm, norm_type)
        self._num_embeddings, self._embedding_dim, self._sparse = num_embeddings, embedding_dim, sparse
        self._padding_idx = padding_row(padding_idx, num_embeddings)
        self.weight = self.create_parameter([num_embeddings, embedding_dim], weight_attr)
        self.weight.has_sparse_grad = bool(sparse)
        if self._padding_idx is not None:
            rows = self.weight.numpy()
            rows[self._padding_idx] = 0
            self.weight.set_value(rows)

    def forward(self, x: Tensor) -> Tensor:
        return F.embedding(x, self.weight, self._padding_idx)


class Flatten(Stateless):
    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis, self.stop_axis = start_axis, stop_axis

    def forward(self, input: Tensor) -> Tensor:
        return flatten(input, self.start_axis, self.stop_axis)


class Unflatten(TakesInput):
    def __init__(self, axis: int, shape: Any, name: str | None = None) -> None:
        super().__init__(unflatten, axis=axis, shape=shape)


class CosineSimilarity(Functional):
    def __init__(self, axis: int = 1, eps: float = 1e-8) -> None:
        super().__init__(F.cosine_similarity, _axis=axis, _eps=eps)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:  # type: ignore[override]
        return self._call(x1, x2)


class PairwiseDistance(Functional):
    def __init__(self, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False, name: str | None = None) -> None:
        super().__init__(F.pairwise_distance, p=p, epsilon=epsilon, keepdim=keepdim)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:  # type: ignore[override]
        return self._call(x, y)


class Identity(Stateless):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """It takes any arguments, so that it can stand in for any layer."""
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input
