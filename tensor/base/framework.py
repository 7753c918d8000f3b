"""As in `paddle.base.framework`."""

from tensor.core import mode, names
from tensor.utils import unique_name

__all__ = ["in_dygraph_mode", "unique_name", "use_pir_api"]


def in_dygraph_mode() -> bool:
    return not mode.current().is_static


def use_pir_api() -> bool:
    """Returns True: static programs follow Paddle's newer form, which it calls PIR."""
    return True


# Parameters are defined above this module, so they are imported on first use.
__getattr__ = names.fallback(__name__, EagerParamBase="tensor.framework.io")
