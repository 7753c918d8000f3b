"""As in `paddle.fft`."""

from tensor.core import names
from tensor.ops import fourier, spellings

spellings.offer(globals(), {name: getattr(fourier, name) for name in fourier.__all__})
__getattr__ = names.fallback(__name__)
