"""The private ops through which the C++ reaches the package's Python."""

import importlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import torch

from . import compiling, draws, golden_backward, launchers, lost_gradients, seeds
from .golden import Golden, Uncomputable, as_if_called_from_python, shapes_of, tensors
from .golden_backward import BackwardCall

_PACKAGE = __name__.rsplit(".", 2)[0]
_registered: list["_PrivateOps"] = []


def register(namespace: str, private: str, library: Path) -> None:
    """`namespace` has the package's ops, and `private` gets these."""
    _registered.append(_PrivateOps(namespace, private, library))


class _PrivateOps:
    def __init__(self, namespace: str, private: str, library: Path) -> None:
        self._namespace = namespace
        self._ops = getattr(torch.ops, private)
        self._goldens: dict[tuple[str, ...], tuple[Golden, bool]] = {}
        self._cache_tag = f" {_PACKAGE}={compiling.fingerprint(Path(__file__).parent.parent, library)}"
        compiling.add_to_cache_keys(self._cache_tag)

        self._library: Any = torch.library.Library(private, "FRAGMENT")  # type: ignore[no-untyped-call]
        # C++ calls these directly, so no graph has them.
        self._define("_golden(str op, Any values, str[] mutates, Any outputs) -> ()", self._run)
        self._define("_golden_backward(str op, Any call) -> Tensor[]", self._differentiate)
        self._define(launchers.SCHEMA, self._launch)
        self._define("_generator_states(Device device, Any generators) -> Tensor", draws.generator_states)
        self._define("_record_draw(Tensor states, Any results) -> Tensor", draws.record_draw)
        self._define("_first_order_only(Tensor value, Any sources, str message) -> Tensor", self._first_order_only)
        self._define("_before_compiling(str name, str overload) -> ()", self._before_compiling)
        self._define("_unknown_int(Tensor? like) -> SymInt", seeds.unknown_int)
        self._define("_draw_seed(Generator? generator) -> SymInt", seeds.draw_seed)
        # A compiled backward pass calls these.
        self._define(
            "_refuse_gradients(Tensor?[] gradients, str message) -> Tensor",
            lost_gradients.refuse_gradients,
            meta=lost_gradients.refuse_gradients,
        )
        self._define(
            "_untraced_golden_backward(str op, Tensor[] inputs, Tensor[] found, SymInt[] sizes, str rest) -> Tensor[]",
            self._differentiate_untraced,
            meta=lambda op, inputs, *_: [tensor.new_empty(tensor.shape) for tensor in inputs],
        )

    def _define(self, schema: str, kernel: Callable[..., Any], meta: Callable[..., Any] | None = None) -> None:
        compiling.hide_from_dynamo(kernel)
        name = self._library.define(schema)
        self._library.impl(name, kernel, "CPU")
        if meta:
            self._library.impl(name, kernel, "PrivateUse1")
            self._library.impl(name, meta, "Meta")

    def _golden(self, op: str, *mutates: str) -> tuple[Golden, bool]:
        """The golden, and whether its op is known to be random."""
        key = (op, *mutates)
        if key not in self._goldens:
            name, _, overload = op.partition(".")
            tags = compiling.find_op(f"{self._namespace}::{name}", overload).tags
            function = importlib.import_module(f"{_PACKAGE}._goldens.{op.replace('.', '_')}").golden
            self._goldens[key] = Golden(op, function, mutates), torch.Tag.nondeterministic_seeded in tags
        return self._goldens[key]

    def _run(self, op: str, values: dict[str, Any], mutates: list[str], outputs: dict[str, Any]) -> None:
        golden, is_random = self._golden(op, *mutates)
        values = {name: _decode(values.get(name)) for name in golden.reads}
        if is_random:
            returned = golden(values)
        else:
            before = draws.watched_states(golden)
            returned = golden(values)
            draws.refuse_unseen_draws(golden, values, before)
        for name, result in golden.by_output(returned, shapes_of(outputs)).items():
            for output, value in zip(tensors(outputs[name]), tensors(result), strict=True):
                output.data.copy_(value.detach())

    def _differentiate(self, op: str, passed: dict[str, Any]) -> list[torch.Tensor]:
        golden, call = self._golden(op)[0], _backward_call(passed)
        if not compiling.is_being_compiled() or golden_backward.can_be_traced(golden, call):
            return golden_backward.differentiate(golden, call)
        read = {name: value for name, value in passed["values"].items() if name in (*golden.reads, *call.wanted)}
        generators = {name: value for name, value in passed["values"].items() if isinstance(value, torch.Generator)}
        found, sizes, rest = golden_backward.flatten({**passed, "values": generators | read})
        with torch.no_grad():
            gradients: list[torch.Tensor] = self._ops._untraced_golden_backward(op, call.inputs, found, sizes, rest)
        if not torch.is_grad_enabled():
            return gradients
        message = f"{op}: there is no second derivative under torch.compile"
        return [self._first_order_only(gradient, found, message) for gradient in gradients]

    def _differentiate_untraced(self, op: str, inputs: list[torch.Tensor], *flat: Any) -> list[torch.Tensor]:
        call = _backward_call(golden_backward.unflatten(*flat))
        with as_if_called_from_python(), torch.no_grad():
            gradients = golden_backward.differentiate(self._golden(op)[0], call)
        return [gradient.clone(memory_format=torch.contiguous_format) for gradient in gradients]

    def _launch(
        self, op: str, module: str, function: str, arguments: list[Any], keywords: dict[str, Any], *expected: Any
    ) -> list[torch.Tensor]:
        return launchers.launch(op, module, function, _decode(arguments), _decoded(keywords), *expected)

    def _first_order_only(self, value: torch.Tensor, sources: list[Any], message: str) -> torch.Tensor:
        return lost_gradients.first_order_only(value, sources, message, self._ops._refuse_gradients)

    def _before_compiling(self, name: str, overload: str) -> None:
        compiling.add_to_cache_keys(self._cache_tag)
        compiling.keep_random_calls_apart(name, overload)


def _backward_call(passed: Mapping[str, Any]) -> BackwardCall:
    return BackwardCall(**{**passed, "values": _decoded(passed["values"])})


@cache
def _dtypes() -> dict[str, torch.dtype]:
    return {
        str(dtype).removeprefix("torch."): dtype for dtype in vars(torch).values() if isinstance(dtype, torch.dtype)
    }


def _decode(value: Any) -> Any:
    """What the dispatcher has no value for comes as a pair of its kind and a text."""
    if type(value) is list:
        return list(map(_decode, value))
    match value:
        case ("dtype", name):
            return _dtypes()[name]
        case ("uncomputable", why):
            return Uncomputable(why)
    return value


def _decoded(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _decode(value) for name, value in values.items()}
