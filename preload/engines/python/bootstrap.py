"""Starts each adapter when its engine is imported. python_start.cpp runs this file, once in an interpreter.

To add an adapter, write NAME.py in this folder with a function `install(module)`, and add a line to kAdapters in
python_start.cpp. The line names a module inside the engine's package. `install` is called as soon as that module has
been imported, so the package around it is not yet complete. An exception from it becomes a diagnostic; from then on
the adapter must itself keep its exceptions from the program.

The files here are built into the shim. They reach it with `from . import shim` (see shim.pyi), and each other with
`from .NAME import ...`. None is in sys.modules. The program sees one more finder in sys.meta_path, and nothing else.
"""

import builtins
import sys

TYPE_CHECKING = False  # this file imports nothing that is not built in
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    from . import shim

shim.PASS, shim.MODULE = 1, 2
shim.TIMED, shim.GATHERS = 0, 2

package = type(sys)("layertrace")
vars(package)["shim"] = shim


def load(name: str) -> "Any":
    if name not in vars(package):
        module = type(sys)(f"layertrace.{name}")
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_for_adapter}
        exec(compile(shim.source(name) or "", f"<layertrace {name}>", "exec"), vars(module))
        vars(package)[name] = module
    return vars(package)[name]


def import_for_adapter(name: str, scope: "Any" = None, local: "Any" = None, names: "Any" = (), level: int = 0) -> "Any":
    if level == 0:
        return builtins.__import__(name, scope, local, names)
    if name:
        return load(name)
    for each in names:
        load(each)
    return package


def start(adapter: str, module: "ModuleType") -> None:
    shim.tool_work(True)
    try:
        load(adapter).install(module)
    except Exception as error:
        shim.note(True, "python_adapter_failed", f"The {adapter} adapter stepped aside: {error!a}.")
    finally:
        shim.tool_work(False)


class Loader:
    """Stands in for a module's loader until the module is run."""

    def __init__(self, spec: "ModuleSpec", adapter: str) -> None:
        self._spec, self._loader, self._adapter = spec, spec.loader, adapter

    def __getattr__(self, name: str) -> "Any":
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: "ModuleType") -> None:
        if self._spec.loader is self:  # type: ignore[comparison-overlap]
            self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)  # type: ignore[union-attr]
        start(self._adapter, module)


class Finder:
    """Finds nothing itself. It stays for good, since a thread that is walking sys.meta_path would skip the next."""

    def __init__(self) -> None:
        self.adapters: dict[str, str] = {}

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        # It is out of the table meanwhile, because another tool's finder may likewise ask all the others.
        adapter = self.adapters.pop(name, None)
        if adapter is None:
            return None
        try:
            for other in list(sys.meta_path):
                spec = other.find_spec(name, path, target) if hasattr(other, "find_spec") else None
                if spec is not None:
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = Loader(spec, adapter)  # type: ignore[assignment]
                    return spec
            return None
        finally:
            self.adapters[name] = adapter


finder = Finder()


def watch(module: str, adapter: str) -> None:
    finder.adapters[module] = adapter
    if finder not in sys.meta_path:
        sys.meta_path.insert(0, finder)
