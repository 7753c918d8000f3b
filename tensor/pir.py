"""As in `paddle.pir`, for scripts that ask whether something is a variable of a static program."""

from tensor.core import Tensor as Value
from tensor.core import names

__all__ = ["Value"]
__getattr__ = names.fallback(__name__)
