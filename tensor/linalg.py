"""As in `paddle.linalg`."""

from tensor.core import names
from tensor.ops import decompositions, measures, products, reduction, shape, solving, spellings, views

_HOMES = {
    decompositions: "cholesky eig eigh eigvals eigvalsh lstsq matrix_rank pinv qr svd svdvals",
    measures: "cond corrcoef cov matrix_norm norm",
    products: "cross matmul multi_dot vecdot",
    reduction: "vector_norm",
    shape: "matrix_transpose",
    solving: "cholesky_inverse cholesky_solve det inv matrix_exp matrix_power slogdet solve triangular_solve",
    views: "diagonal",
}

spellings.offer(globals(), {name: getattr(home, name) for home in _HOMES for name in _HOMES[home].split()})
__getattr__ = names.fallback(__name__)
