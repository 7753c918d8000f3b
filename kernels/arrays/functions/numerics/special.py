"""The ufuncs of `scipy.special` that are cheap to compute inline. The others become call nodes."""

from typing import Any

import numpy as np

from sot_kernels.arrays.registry import implements_named
from sot_kernels.arrays.symbolic import require
from sot_kernels.arrays.ufuncs import in_numpy

# Least-squares fits at Chebyshev points, by item size, constant term first.
# erf(x) / x - 1 as a polynomial in x**2, for x up to 1.
_ERF_NEAR = {
    4: (0.12837916588150264, -0.3761262690358044, 0.11283597463488053, -0.026854328796067244, 0.005189311942686617,
        -0.0008018854992786387, 7.882497110086663e-05),
    8: (0.12837916709551256, -0.37612638903183543, 0.1128379167094513, -0.026866170643256995, 0.005223977607269946,
        -0.0008548325982543225, 0.00012055295112667001, -1.4924740785377576e-05, 1.6447471190594618e-06,
        -1.6208829856810202e-07, 1.3721520406351094e-08, -7.798543850549947e-10),
}  # fmt: skip
# erfc(x) * exp(x**2) as a polynomial in (x - 1.5) / (x + 2.5), for x from 1 to 6, weighted by exp(-x**2).
_ERF_FAR = {
    4: (0.3215854154220931, -0.6544914883275292, 0.563928018927298, -0.3252687125146727, 0.10213449420144156,
        0.0033733642950198525),
    8: (0.3215854164543175, -0.6544916709302403, 0.5639249667573893, -0.3252363347270415, 0.1026237086053224,
        0.0026438516155963274, -0.013889224261211048, 0.0010053376259389782, 0.002327166405919704,
        -6.258963028671344e-05, -0.00047284623171625997, -6.777169333450152e-05, 0.00010935093896558007),
}  # fmt: skip
_ERF_IS_ONE = 6


def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


@implements_named("scipy.special", "erf")
def _erf(ufunc: Any, x: Any) -> Any:
    require(type(ufunc) is np.ufunc)
    if x.dtype.kind != "f":
        return in_numpy(ufunc, [x], [x.dtype])
    return erf(x)


def erf(x: Any) -> Any:
    """Of real or symbolic float32 or float64."""
    size = np.minimum(np.where(x < 0, -x, x)[()], _ERF_IS_ONE)  # Unlike `abs`, it has a slope at zero.
    square = size * size
    near = size + size * _polynomial(_ERF_NEAR[x.dtype.itemsize], square)
    far = 1 - np.exp(-square) * _polynomial(_ERF_FAR[x.dtype.itemsize], (size - 1.5) / (size + 2.5))
    return np.copysign(np.where(size < 1, near, far), x)


@implements_named("scipy.special", "expit")
def _expit(ufunc: Any, x: Any) -> Any:
    """SciPy's own formula, which gives 0 where the result would be subnormal."""
    require(type(ufunc) is np.ufunc)
    return 1 / (1 + np.exp(-x))
