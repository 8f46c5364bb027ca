"""What a module holds: other modules, and weights. Nothing here calls a method that a model could override."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import torch

from . import shim

TYPE_NAMES = {"bfloat16": "bf16", "float8_e4m3fn": "f8e4m3"}
TYPE_WORDS = {"float8_": "f8", "float": "f", "uint": "u", "int": "i", "complex": "c"}


def joined(*names: str) -> str:
    return ".".join(name for name in names if name)


def unwrapped(module: Any) -> Any:
    """The module that was given to torch.compile, so that names are the same with and without."""
    return (
        vars(module).get("_orig_mod", vars(module).get("_modules", {}).get("_orig_mod", module))
        if "dynamo_ctx" in vars(module)
        else module
    )


def type_of(module: Any) -> str:
    module = unwrapped(module)
    return str(module.original_name if isinstance(module, torch.jit.RecursiveScriptModule) else type(module).__name__)


def is_opaque(module: Any) -> bool:
    """Whether it runs as a whole, with no call of the modules inside it."""
    forward = vars(module).get("forward") or vars(type(module)).get("forward")
    return (
        isinstance(module, torch.jit.ScriptModule)
        or module._compiled_call_impl is not None
        or (hasattr(forward, "_torchdynamo_orig_callable") and not getattr(forward, "_torchdynamo_disable", False))
    )


def children_of(module: Any) -> list[tuple[str, Any]]:
    return [(name, child) for name, child in unwrapped(module)._modules.items() if child is not None]


def walk(module: Any, path: str = "", above: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """A shared module comes once under each of its names."""
    yield path, unwrapped(module)
    above = (*above, id(module))
    for name, child in children_of(module):
        if id(child) not in above:
            yield from walk(child, joined(path, name), above)


def route_to(wanted: Any, start: Any) -> list[tuple[str, Any]]:
    """The fewest names and modules that lead from one module to another inside it, or none."""
    routes: deque[tuple[Any, list[tuple[str, Any]]]] = deque([(start, [])])
    seen = {id(start)}
    while routes:
        module, route = routes.popleft()
        for name, child in children_of(module):
            if child is wanted:
                return [*route, (name, child)]
            if id(child) not in seen:
                seen.add(id(child))
                routes.append((child, [*route, (name, child)]))
    return []


def parameters_of(module: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    for prefix, owner in walk(module, path):
        for name, parameter in owner._parameters.items():
            if parameter is not None and not torch.nn.parameter.is_lazy(parameter):
                yield joined(prefix, name), parameter


def tensor_text(tensor: Any) -> str:
    name = str(tensor.dtype).removeprefix("torch.")
    short = (letters + name.removeprefix(word) for word, letters in TYPE_WORDS.items() if name.startswith(word))
    return f"{TYPE_NAMES.get(name) or next(short, name)}[{','.join(map(str, tensor.shape))}]"


def is_matrix(tensor: Any) -> bool:
    return tensor is not None and not torch.nn.parameter.is_lazy(tensor) and sum(size > 1 for size in tensor.shape) > 1


def needs_product(module: Any) -> bool:
    """Whether its weights are for multiplying, so that a call in which we saw no product used another kernel."""
    packed = (torch.int8, torch.uint8, torch.int32)
    for _, owner in walk(module):
        if isinstance(owner, torch.nn.Embedding | torch.nn.EmbeddingBag | torch.nn.LayerNorm):
            continue
        weights = [each for _, each in owner._parameters.items() if each is not None]
        buffers = [each for _, each in owner._buffers.items() if is_matrix(each)]
        if (
            any(map(is_matrix, weights))
            or any(each.dtype in packed for each in weights + buffers)
            or any(isinstance(value, torch.ScriptObject) for value in vars(owner).values())
        ):
            return True
    return False


class Model:
    """What all instances of one class, with the same modules and sizes, have in common."""

    def __init__(self, name: str, module: Any) -> None:
        self.name = name
        self.has_embedding = any(isinstance(each, torch.nn.Embedding) for _, each in walk(module))
        first: dict[int, tuple[str, Any]] = {}
        self.first_names = {path: first.setdefault(id(each), (path, each))[0] for path, each in parameters_of(module)}

    def record_weights(self, module: Any, path: str) -> int:
        """All that are inside the module, since some may be of modules that are never called. Returns their bytes."""
        shim.weight("", "", 0, 0)
        total = 0
        for name, parameter in parameters_of(module, path):
            size = parameter.numel() * parameter.element_size()
            shim.weight(
                joined(self.name, self.first_names.get(name, name)), tensor_text(parameter), parameter.numel(), size
            )
            total += size
        return total


def outline_of(module: Any) -> int:
    """The same for two instances of one model."""
    modules = tuple((path, type_of(each)) for path, each in walk(module))
    return hash((modules, tuple((path, tensor_text(each)) for path, each in parameters_of(module))))
