"""Lets derivatives be traced. The work is in `sot/tracer/gradients`, which is loaded when one first is."""

import importlib
from typing import Any

from sot.gradients import api
from sot.tracer.calls import models, polyfill
from sot.tracer.polyfills import gradients


def _marking() -> Any:
    return importlib.import_module("sot.tracer.gradients.marking")


polyfill(api.evaluate, gradients.derive)
models(api.named_after)(lambda t, fn, derivative: derivative)
models(gradients.watch)(lambda t, *args: _marking().watch(t, *args))
models(gradients.pull_back)(lambda t, *args: _marking().pull_back(t, *args))
