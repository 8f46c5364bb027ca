"""What the shim offers an adapter. schema/engine_records.h gives the meaning of each field.

Arguments are positional. A record is of the calling thread, at the time of the call. An empty string is none.
"""

PASS: int
MODULE: int
TIMED: int
GATHERS: int

def weight(name: str, tensor: str, elements: int, bytes: int, /) -> None: ...
def note(is_warning: bool, code: str, message: str, /) -> None:
    """Becomes a diagnostic of the report. Say each thing once."""

def tool_work(begins: bool, /) -> None:
    """Brackets what this thread allocates and reads for us, and not for the program."""

def stream() -> int:
    """Differs in a forked child, which must say again whatever is said once in a stream."""

def source(name: str, /) -> str | None:
    """The text of a file in this folder."""

# The PyTorch adapter's own, from pytorch_modules.cpp.

def torch_call(module: object, route: str, function: object, args: object, kwargs: object, /) -> object: ...
def torch_connect(place: object, weigh: object, set_eval_frame: object, /) -> None: ...
def torch_learn(tensor_type: type, sample: object, cdata: int, /) -> tuple[int, int]:
    """Says whether shapes can be read, and whether work can be counted."""

def torch_node(parent: int, scope: int, name: str, type: str, timing: int, is_opaque: bool, /) -> int: ...
def torch_weighed(node: int, needs_product: bool, weights_bytes: int, /) -> None: ...
def torch_forget(key: int, reference: object, /) -> None: ...

# For ONNX Runtime: see onnx_sessions.h. A session is known by its id().

def onnx_accepts(version: str, /) -> bool: ...
def onnx_begin_creating(profiles: bool, is_parallel: bool, shares_threads: bool, has_one_thread: bool, /) -> str:
    """The prefix to profile with, or an empty string."""

def onnx_end_creating(session: int, model: bytes, is_path: bool, /) -> None: ...
def onnx_forget(session: int, /) -> None: ...
def onnx_begin_run(session: int, waited_ns: int, is_async: bool, /) -> int: ...
def onnx_end_run(session: int, ticket: int, is_async: bool, /) -> int: ...
def onnx_end_callback() -> None: ...
def onnx_claim(session: int, /) -> bool: ...
def onnx_prepare_end(session: int, /) -> None: ...
def onnx_record_end(session: int, start_ns: int, /) -> None: ...
def onnx_sweeping() -> tuple[bytes, str]:
    """The model, and the prefix."""
