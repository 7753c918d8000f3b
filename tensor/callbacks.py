"""What `Model.fit` calls as it trains, as in `paddle.callbacks`."""

from tensor.core import names
from tensor.hapi.callbacks import Callback, EarlyStopping, LRScheduler, ModelCheckpoint, ReduceLROnPlateau
from tensor.hapi.progress import ProgBarLogger

__all__ = ["Callback", "EarlyStopping", "LRScheduler", "ModelCheckpoint", "ProgBarLogger", "ReduceLROnPlateau"]
__getattr__ = names.fallback(__name__)
