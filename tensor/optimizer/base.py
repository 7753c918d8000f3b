"""What every optimizer shares: parameter groups, the learning rate, clipping, weight decay and saved state."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.core.mode import current
from tensor.nn.parameter import Parameter, checked_value
from tensor.ops.arguments import refuse
from tensor.ops.creation import zeros_like
from tensor.optimizer.lr import LRScheduler
from tensor.regularizer import L1Decay, L2Decay
from tensor.static import default_main_program, training

_SCHEDULE = "LR_Scheduler"


class _Options:
    """Stands in for the attributes of a Parameter."""

    def __init__(self, optimize_attr: dict[str, float]) -> None:
        self.optimize_attr, self.regularizer = optimize_attr, None


class Shrinkage:
    """Weight decay that stays out of the gradient. It is an object so that a trace knows one group's to be the same."""

    __slots__ = ("coeff",)

    def __init__(self, coeff: float) -> None:
        self.coeff = float(coeff)


class Progress:
    """The powers of the betas, which correct for bias.

    It never changes. Slots that have taken the same steps share one, so a step works its numbers out once.
    """

    __slots__ = ("powers",)

    def __init__(self, powers: tuple[float, ...]) -> None:
        self.powers = powers


class Slot:
    """One parameter's share of an optimizer."""

    __slots__ = ("decay", "options", "parameter", "progress", "state")

    def __init__(self, parameter: Tensor, decay: Any) -> None:
        self.parameter, self.decay = parameter, decay
        self.options = parameter if isinstance(parameter, Parameter) else _Options({"learning_rate": 1.0})
        self.state: tuple[Tensor, ...] = ()
        self.progress: Progress | None = None

    def scale_rate(self, ratio: float) -> None:
        """From now on the slot has options of its own, so that the parameter's stay as they are."""
        options = _Options({"learning_rate": self.options.optimize_attr["learning_rate"] * float(ratio)})
        options.regularizer, self.options = self.options.regularizer, options


class Optimizer:
    """State exists from the start, and what changes from step to step is a float, so a traced step compiles once."""

    _STATE: tuple[str, ...] = ()  # Paddle's names for the tensors kept for each parameter.
    _POWERS: tuple[str, ...] = ()  # Paddle's names for the powers of the betas.
    _betas: tuple[float, ...] = ()  # What each step multiplies the powers by.
    _awaited: tuple[Any, Any] | None = None  # The decay and the clipping, until there are parameters for them.

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        label = type(self).__name__
        if parameters is None and current().is_static:  # `minimize` finds them in the program.
            parameters, self._awaited = [], (weight_decay, grad_clip)
        if parameters is None or isinstance(parameters, Tensor | Mapping):
            raise TypeError(
                f"{label}: parameters must be a list, such as model.parameters(); the learning rate comes first"
            )
        if not isinstance(learning_rate, LRScheduler | int | float | np.floating):
            raise TypeError(
                f"{label}: learning_rate must be a number or a schedule, not a {type(learning_rate).__name__}"
            )
        self._learning_rate = learning_rate if isinstance(learning_rate, LRScheduler) else float(learning_rate)
        self._first_progress = Progress(self._betas) if self._betas else None
        given = list(parameters)
        is_grouped = bool(given) and isinstance(given[0], Mapping)
        groups = [{"learning_rate": 1.0, **group} for group in given] if is_grouped else [{"params": given}]
        self._groups = tuple([self._group(group, weight_decay, grad_clip) for group in groups])
        self._slots = tuple([slot for slots, _ in self._groups for slot in slots])
        if len({id(slot.parameter) for slot in self._slots}) < len(self._slots):
            raise ValueError(f"{label}: a parameter is listed twice")

    def _group(self, group: Mapping[str, Any], weight_decay: Any, grad_clip: Any) -> tuple[tuple[Slot, ...], Any]:
        if unknown := set(group) - {"params", "learning_rate", "weight_decay", "grad_clip"}:
            raise NotImplementedError(f"{type(self).__name__}: a group's {sorted(unknown)} is not implemented")
        slots, decay = [], self._decay(group.get("weight_decay", weight_decay))
        for parameter in [group["params"]] if isinstance(group["params"], Tensor) else group["params"]:
            if not isinstance(parameter, Tensor):
                raise TypeError(
                    f"{type(self).__name__}: a parameter must be a tensor, not a {type(parameter).__name__}"
                )
            slot = Slot(parameter, decay if self._is_decayed(parameter) else None)
            if "learning_rate" in group:  # As in Paddle, a group's options replace those of a ParamAttr.
                slot.options = _Options({"learning_rate": float(group["learning_rate"])})
            if not parameter.stop_gradient:
                self._start(slot)
            slots.append(slot)
        return tuple(slots), group.get("grad_clip", grad_clip)

    def _is_decayed(self, parameter: Tensor) -> bool:
        return True

    def _decay(self, weight_decay: Any) -> Any:
        if isinstance(weight_decay, L1Decay | L2Decay):
            return weight_decay
        return L2Decay(weight_decay) if weight_decay else None

    def _start(self, slot: Slot) -> None:
        slot.state, slot.progress = tuple([zeros_like(slot.parameter) for _ in self._STATE]), self._first_progress

    def _numbers(self, rate: float, powers: tuple[float, ...], decay: Any) -> Any:
        """Returns what `_update` needs besides tensors. It serves a run of slots that are alike."""
        return rate

    def _update(self, slot: Slot, grad: Tensor, numbers: Any, /) -> None:
        raise NotImplementedError

    def _check_precision(self, multi_precision: bool) -> None:
        """Only a float16 parameter would need a master copy."""
        has_halves = any(each._data.dtype == np.float16 for each in self._parameter_list)
        refuse(type(self).__name__, "multi_precision for float16 parameters", multi_precision and has_halves)

    @property
    def _parameter_list(self) -> list[Tensor]:
        return [slot.parameter for slot in self._slots]

    def get_lr(self) -> float:
        rate = self._learning_rate
        return rate if isinstance(rate, float) else rate()

    def set_lr(self, value: float) -> None:
        if not isinstance(self._learning_rate, float):
            raise RuntimeError("set_lr: the rate comes from a schedule; use set_lr_scheduler")
        self._learning_rate = float(value)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        if not isinstance(scheduler, LRScheduler):
            raise TypeError(f"set_lr_scheduler: expected a schedule, not a {type(scheduler).__name__}")
        self._learning_rate = scheduler

    def step(self) -> None:
        """Updates each parameter that has a gradient."""
        if current().is_static:
            raise NotImplementedError("step: in a static program, call optimizer.minimize(loss) once instead")
        rate = self.get_lr()
        for slots, clip in self._groups:
            active, pairs = [], []
            for slot in slots:
                parameter = slot.parameter
                if not parameter.stop_gradient and (grad := parameter.grad) is not None:
                    active.append(slot)
                    pairs.append((parameter, grad))
            self._update_each(active, pairs if clip is None else clip(pairs), rate)

    def _update_each(self, slots: list[Slot], pairs: list[tuple[Tensor, Tensor]], rate: float) -> None:
        """A trace goes through this loop for each of a model's parameters, so as little as possible is inside it."""
        has_state = bool(self._STATE)
        before = after = ratio = decay = numbers = None
        for slot, (parameter, grad) in zip(slots, pairs):
            if has_state and not slot.state:  # It was frozen at first.
                self._start(slot)
            options, progress, own_decay = slot.options, slot.progress, slot.decay
            own_ratio = options.optimize_attr["learning_rate"]
            if progress is not before or own_decay is not decay or own_ratio != ratio:
                powers = () if progress is None else progress.powers
                if progress is not before:
                    after = Progress(tuple([power * beta for power, beta in zip(powers, self._betas)]))
                before, ratio, decay = progress, own_ratio, own_decay
                numbers = self._numbers(rate * ratio, powers, decay)
                usual_penalty = None if type(decay) is Shrinkage else decay
            if (penalty := options.regularizer or usual_penalty) and isinstance(penalty, (L1Decay, L2Decay)):
                grad = grad + penalty._gradient(parameter.detach())
            self._update(slot, grad, numbers)
            if progress is not None:
                slot.progress = after

    def minimize(
        self, loss: Tensor, startup_program: Any = None, parameters: Any = None, no_grad_set: Any = None
    ) -> Any:
        """In a static program, it makes each run end with a step. Otherwise it only steps: call `backward` first."""
        if current().is_static:
            if self._awaited is not None:
                group = self._group({"params": default_main_program().all_parameters()}, *self._awaited)
                self._groups, self._slots, self._awaited = (group,), group[0], None
            return training.minimize(self, loss, startup_program, parameters, no_grad_set)
        refuse("minimize", "startup_program", startup_program is not None)
        refuse("minimize", "parameters", parameters is not None)
        refuse("minimize", "no_grad_set", no_grad_set is not None)
        self.step()
        return None

    def clear_grad(self, set_to_zero: bool = True) -> None:
        for slot in self._slots:
            slot.parameter.clear_gradient(set_to_zero)

    clear_gradients = clear_grad

    def state_dict(self) -> dict[str, Any]:
        """Keyed by the parameters' names, as in Paddle."""
        state: dict[str, Any] = {}
        for name, slot in self._by_name().items():
            numbers = slot.progress.powers if slot.progress else ()
            powers = [Tensor(np.array([power], slot.parameter._data.dtype)) for power in numbers]
            for kind, value in zip(self._STATE + self._POWERS, [*slot.state, *powers]):
                state[f"{name}_{kind}_0"] = value
        if isinstance(self._learning_rate, LRScheduler):
            state[_SCHEDULE] = self._learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """If any entry does not fit, nothing is changed. A parameter with no entries starts afresh."""
        slots, kinds = self._by_name(), self._STATE + self._POWERS
        found: dict[str, dict[str, Any]] = {}
        for key in state_dict:
            match = re.fullmatch(rf"(.+?)_({'|'.join(kinds)})_\d+", key)
            if match and match[1] in slots:
                found.setdefault(match[1], {})[match[2]] = state_dict[key]
            elif key != _SCHEDULE:
                raise ValueError(
                    f"set_state_dict: {key} is no state of this {type(self).__name__}. Its keys are parameters' names, "
                    "which count the layers made so far: build the model first, or inside utils.unique_name.guard()"
                )
        loaded = {name: self._checked(name, slots[name].parameter, entries) for name, entries in found.items()}
        if isinstance(self._learning_rate, LRScheduler):
            if _SCHEDULE not in state_dict:
                raise ValueError(f"set_state_dict: the optimizer has a schedule, but the state has no {_SCHEDULE}")
            self._learning_rate.set_state_dict(state_dict[_SCHEDULE])
        shared = {powers: Progress(powers) for _, powers in loaded.values() if powers}
        for name, slot in slots.items():
            if name in loaded:
                slot.state, slot.progress = loaded[name][0], shared.get(loaded[name][1])
            elif slot.state:
                self._start(slot)

    def _checked(
        self, name: str, parameter: Tensor, entries: dict[str, Any]
    ) -> tuple[tuple[Tensor, ...], tuple[float, ...]]:
        if missing := [kind for kind in self._STATE + self._POWERS if kind not in entries]:
            raise ValueError(f"set_state_dict: the state has no {missing[0]} for {name}")
        state = [checked_value(f"{name}_{kind}", entries[kind], parameter) for kind in self._STATE]
        return tuple(state), tuple([float(np.asarray(entries[kind]).item()) for kind in self._POWERS])

    def _by_name(self) -> dict[str, Slot]:
        slots = {slot.parameter.name: slot for slot in self._slots}
        if self._STATE and len(slots) < len(self._slots):
            raise ValueError(
                f"{type(self).__name__}: two parameters have one name, so their states cannot be told apart"
            )
        return slots
