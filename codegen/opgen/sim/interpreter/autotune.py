"""`triton.autotune`. Any configuration may be the quickest on a chip, so here they take turns."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import triton
from triton.runtime.autotuner import Autotuner

from opgen.sim import turns
from opgen.sim.interpreter.launch import TritonError, UnfitConfiguration, refusal


def autotune(configs: list[triton.Config], key: Any, *args: Any, **kwargs: Any) -> Callable[[Any], Autotuner]:
    names = ("prune_configs_by", "reset_to_zero", "restore_value", "pre_hook", "post_hook")
    given = dict(zip(names, args, strict=False)) | kwargs
    # The other options are about timing. triton-ascend's `key` may map axes to parameters.
    options = {name: given.get(name) for name in names}
    keys = list(key.values() if isinstance(key, dict) else key)
    return lambda fn: Tuner(fn, fn.arg_names, configs, keys, **options)


class Tuner(Autotuner):
    def run(self, *args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        self.nargs = dict(zip(self.arg_names, args, strict=False))
        arguments = self.nargs | kwargs
        tensors = {name: value for name, value in arguments.items() if hasattr(value, "copy_")}
        key = (*(arguments.get(name) for name in self.keys), *(tensor.dtype for tensor in tensors.values()))
        if len(self.configs) == 1:
            self._run_with(self.configs[0], args, kwargs)
        elif key in self.cache:
            self._run_with(self._choose(self.cache[key]), args, kwargs)
        else:
            self.cache[key] = self._first_call(tensors, args, kwargs)

    def _first_call(self, tensors: dict[str, Any], args: Any, kwargs: Any) -> list[triton.Config]:
        """A chip times each configuration on the caller's own tensors. Returns the configurations that fit."""
        __tracebackhide__ = True
        originals = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
        fitting = []
        for config in (configs := self.prune_configs(kwargs)):
            with suppress(UnfitConfiguration):
                self._run_with(config, args, kwargs, is_timed=True)
                fitting.append(config)
        chosen = self._choose(fitting or configs)
        self.pre_hook(self.nargs | kwargs | chosen.all_kwargs(), reset_only=True)
        self._run_with(chosen, args, kwargs)

        after_timing = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
        changed = [name for name in tensors if _differs(originals[name], after_timing[name]).any()]
        for name in changed:
            tensors[name].data.copy_(originals[name])
        self._run_with(chosen, args, kwargs)
        for name in changed:
            # Where the two differ only in what the chosen configuration leaves alone, the tensor is scratch.
            result = tensors[name].detach().cpu()
            if (_differs(result, after_timing[name]) & _differs(result, originals[name])).any():
                raise refusal(
                    self._kernel(),
                    f"autotune runs it many times at its first call, and each run changes `{name}` further. "
                    f"Name `{name}` in `restore_value` or `reset_to_zero`",
                )
        return fitting

    def _choose(self, configs: list[triton.Config]) -> triton.Config:
        return configs[turns.current.choose(self.base_fn.__name__, [str(config.kwargs) for config in configs])]

    def _run_with(self, config: triton.Config, args: Any, kwargs: Any, *, is_timed: bool = False) -> None:
        __tracebackhide__ = True
        self.best_config = config
        arguments = self.nargs | kwargs | config.all_kwargs()
        if config.pre_hook:
            config.pre_hook(arguments)
        if is_timed:
            self.pre_hook(arguments)
        try:
            self.fn.run(*args, **kwargs, **config.all_kwargs())
        except TritonError as error:
            raise type(error)(f"{error}\n  with the configuration {config.kwargs}") from None
        finally:
            if is_timed:
                self.post_hook(arguments, exception=None)

    def _kernel(self) -> triton.JITFunction:
        kernel = self.fn
        while not isinstance(kernel, triton.JITFunction):
            kernel = kernel.fn
        return kernel


def _differs(a: Any, b: Any) -> Any:
    return (a != b) & ((a == a) | (b == b))
