"""Names the place of each call of a module. No module is changed, and none is kept alive."""

import functools
import weakref
from collections import Counter
from types import CodeType, FrameType
from typing import Any

import torch

from . import shim
from .pytorch_model import (
    Model,
    children_of,
    is_opaque,
    joined,
    needs_product,
    outline_of,
    parameters_of,
    route_to,
    type_of,
    walk,
)


class Node:
    def __init__(self, index: int, model: Model, prefix: str, path: str, is_pass: bool, is_registered: bool) -> None:
        self.index, self.model, self.prefix, self.path = index, model, prefix, path
        self.is_pass = is_pass
        self.is_registered = is_registered  # or its parameters are not the model's
        self.module: Any = None  # a weak reference to the latest that was called here


class Instance:
    def __init__(self, module: Any, model: Model, instances: dict[int, "Instance"]) -> None:
        # The callback is not written in Python, because a module may die inside a compiled function.
        self.module = weakref.ref(module, functools.partial(instances.pop, id(module)))
        self.model = model
        self.is_whole = bool(children_of(module) or module._parameters)  # and not a loss or an activation


class Tree:
    """All that has been said in one stream."""

    def __init__(self) -> None:
        self.stream = shim.stream()
        self.nodes: dict[int, Node] = {}
        self.labelled: dict[tuple[Any, ...], Node] = {}
        self.models: dict[int, Model] = {}
        self.classes: Counter[str] = Counter()
        self.instances: dict[int, Instance] = {}
        self.latest: dict[Model, Instance] = {}
        self.owners: dict[tuple[CodeType, int], Instance | None] = {}
        self.watched: dict[int, Any] = {}
        self.said: set[str] = set()

    def say(self, is_warning: bool, code: str, message: str) -> None:
        if code not in self.said:
            self.said.add(code)
            shim.note(is_warning, code, message)

    def node(
        self, parent: int, model: Model, path: str, module: Any, scope: int, timing: int, is_registered: bool = True
    ) -> Node:
        opaque = timing == shim.TIMED and is_opaque(module)
        label = (parent, model, path, type(module).__name__, scope, timing, opaque)
        node = self.labelled.get(label)
        if node is None:
            # Outside a pass, only its name can say which model a module is of.
            prefix = self.nodes[parent].prefix if parent else model.name if path else ""
            texts = joined(prefix, path) or model.name, type_of(module)
            name, kind = (text.encode(errors="replace").decode() for text in texts)
            index = shim.torch_node(parent, scope, name, kind, timing, opaque)
            if not index:
                raise MemoryError("there are too many")
            node = self.nodes[index] = Node(index, model, prefix, path, scope == shim.PASS, is_registered)
            self.labelled[label] = node
            if opaque:
                self.say(False, "pytorch_compiled", f"The layers and FLOPs inside {name}: it is compiled or scripted.")
        node.module = weakref.ref(module)
        return node

    def follow(self, node: Node, route: list[tuple[str, Any]]) -> Node:
        """The modules on the way were not called, so they only gather."""
        for step, (name, module) in enumerate(route, 1):
            timing = shim.TIMED if step == len(route) else shim.GATHERS
            node = self.node(
                node.index, node.model, joined(node.path, name), module, shim.MODULE, timing, node.is_registered
            )
        return node

    def inner(self, module: Any, caller: Any, caller_index: int, key: int) -> Node:
        self.watched[key] = weakref.ref(module, functools.partial(shim.torch_forget, key))
        parent = self.nodes[caller_index]
        if route := route_to(module, caller):
            return self.follow(parent, route)
        root = self.latest[parent.model].module()
        route = [] if root is None else route_to(module, root)
        path = joined(*(name for name, _ in route)) or joined(parent.path, type_of(module))
        return self.node(parent.index, parent.model, path, module, shim.MODULE, shim.TIMED, bool(route))

    def instance(self, module: Any) -> Instance:
        instance = self.instances.get(id(module))
        if instance is None:
            outline, kind = outline_of(module), type_of(module)
            if outline not in self.models:
                self.classes[kind] += 1
                self.models[outline] = Model(
                    kind if self.classes[kind] == 1 else f"{kind} ({self.classes[kind]})", module
                )
            instance = self.instances[id(module)] = Instance(module, self.models[outline], self.instances)
        self.latest[instance.model] = instance
        return instance

    def outermost(self, module: Any, frame: FrameType | None) -> Node:
        forward = None
        while frame is not None:
            forward = frame if frame.f_code.co_name == "forward" else forward
            frame = frame.f_back
        if forward is not None and (node := self.inside_forward(module, forward)):
            return node
        instance = self.instance(module)
        return self.node(0, instance.model, "", module, shim.PASS if instance.is_whole else shim.MODULE, shim.TIMED)

    def inside_forward(self, module: Any, frame: FrameType) -> Node | None:
        """The program has called a model's forward itself, so we learn of the model only from the stack."""
        key = (frame.f_code, id(module))
        known = self.owners.get(key)
        owner = known and known.module()
        if key not in self.owners or (known and owner is None):
            # Only the first time: before Python 3.13, reading the locals keeps them alive until the frame returns.
            owner = frame.f_locals.get("self")
        route = route_to(module, owner) if isinstance(owner, torch.nn.Module) else []
        instance = self.owners[key] = self.instance(owner) if route else None
        if instance is None:
            return None
        advice = "Passes are seen where a model is called as model(x), not as model.forward(x)."
        self.say(False, "pytorch_forward_called", f"The passes of {instance.model.name}, and its own work. {advice}")
        return self.node(0, instance.model, joined(*(name for name, _ in route)), module, shim.MODULE, shim.TIMED)

    def weigh(self, index: int) -> None:
        node = self.nodes[index]
        module = node.module()
        if module is None:
            return
        size = 0
        if node.is_registered or next(parameters_of(module), None) is None:
            size = node.model.record_weights(module, node.path)
        is_table = any(isinstance(each, torch.nn.Embedding | torch.nn.EmbeddingBag) for _, each in walk(module))
        shim.torch_weighed(index, needs_product(module), 0 if is_table else size)
