"""The logger `sot`."""

import functools
import logging
import os

log = logging.getLogger("sot")
log.setLevel(log.level or logging.WARNING)  # So that a program's own `basicConfig` does not turn it on.


@functools.cache
def start_log() -> None:
    """Obeys `SOT_LOG`."""
    if text := os.environ.get("SOT_LOG", "").strip():
        if text.lower() not in ("debug", "info", "warning"):
            raise ValueError(f"SOT_LOG must be debug, info or warning, not {text!r}")
        log.setLevel(text.upper())
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("sot: %(message)s"))
        log.addHandler(handler)
        log.propagate = False
