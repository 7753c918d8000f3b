"""Images, as in `paddle.vision`. Nothing here downloads anything."""

from tensor.core import names
from tensor.vision import datasets, models, ops, transforms
from tensor.vision.images import get_image_backend, image_load, set_image_backend

__all__ = ["datasets", "get_image_backend", "image_load", "models", "ops", "set_image_backend", "transforms"]

# As in Paddle, the members of these are found here too.
_HOMES = {name: module.__name__ for module in (datasets, models, transforms) for name in module.__all__}
__getattr__ = names.fallback(__name__, **_HOMES)
