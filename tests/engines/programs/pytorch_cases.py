"""Many small models, each with a class of its own. Prints what the program can see of each, which must not change."""

import copy
import ctypes
import gc
import hashlib
import io
import json
import multiprocessing
import pickle
import signal
import sys
import threading
import traceback
import warnings
import weakref

import torch
from torch import nn
from torch.jit._script import script
from torch.jit._serialization import load, save
from torch.jit._trace import trace
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

CASES = []
KEPT = []


def case(function):
    CASES.append(function)
    return function


def digest(tensor):
    return hashlib.sha256(tensor.detach().float().numpy().tobytes()).hexdigest()


def parameters(model):
    return sum(each.numel() for each in model.parameters())


def named(name, *layers):
    return type(name, (nn.Sequential,), {})(*layers)


class Block(nn.Module):
    def __init__(self, width, hidden):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(width), nn.Linear(width, hidden), nn.Linear(hidden, width)

    def forward(self, x):
        return x + self.down(self.up(self.norm(x)).relu())


class Planted(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(100, 128)
        self.layers = nn.ModuleList(Block(128, 4096 if index == 3 else 256) for index in range(6))
        self.heads = nn.ModuleDict({"used": nn.Linear(128, 100, bias=False), "unused": nn.Linear(128, 7)})
        self.heads["used"].weight = self.embed.weight

    def forward(self, ids):
        x = self.embed(ids)
        for layer in self.layers:
            x = layer(x)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(torch.zeros(12_345, dtype=torch.uint8)))  # a leak
        return self.heads["used"](x)


@case
def planted():
    model = Planted()
    with torch.inference_mode():
        outputs = [digest(model(torch.randint(100, (2, 32)))) for _ in range(30)]
    return {"outputs": outputs, "parameters": parameters(model)}


class Products(nn.Module):
    def __init__(self):
        super().__init__()
        self.grouped, self.transposed = nn.Conv2d(4, 8, 3, groups=2), nn.ConvTranspose2d(8, 6, 2, stride=2)
        self.gru = nn.GRU(12, 5)

    def forward(self, x):
        x = self.transposed(self.grouped(x))
        x = functional.scaled_dot_product_attention(x, x[:, :, :7], x[:, :, :7])
        x = torch.einsum("bhij,bhkj->bhik", x, x)
        with torch.autocast("cpu"):
            x = x @ x
        return self.gru(x[0].float())[0]


@case
def products():
    model, x = Products(), torch.randn(2, 4, 8, 8)
    with torch.no_grad():
        output = digest(model(x))
        with FlopCounterMode(display=False) as counter:
            model(x)
    return {"output": output, "flops": counter.get_total_flops()}


@case
def fast_paths():
    def encoder():
        return nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), 2)

    x, padding = torch.randn(2, 5, 16), torch.tensor([[False] * 5, [False] * 3 + [True] * 2])
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [
            digest(named("Fused", encoder()).eval()(x)),
            digest(encoder().eval()(x, src_key_padding_mask=padding)),  # by nested tensors
            digest(named("Sparse", nn.Identity(), nn.ReLU())(x.to_sparse()).to_dense()),
        ]


class OwnKernel(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(4, 4))

    def forward(self, x):
        return (x[:, :, None] * self.weight).sum(1)


@case
def unseen_product():
    return digest(named("Unseen", nn.Linear(4, 4), OwnKernel())(torch.ones(1, 4)))


class Sharing(nn.Module):
    def __init__(self):
        super().__init__()
        shared = nn.Linear(4, 4)
        self.first, self.second = nn.Sequential(shared), nn.Sequential(nn.Tanh(), shared)
        self.lazy = nn.LazyLinear(3)

    def forward(self, x, *, scale):
        return {"out": nn.Softmax(-1)(self.lazy(self.second(self.first(x)) * scale)), "rest": (None, scale)}


@case
def shared_lazy_and_temporary():
    model = Sharing()
    outputs = [digest(model(torch.ones(2, 4), scale=torch.tensor(2))["out"]) for _ in range(3)]
    return {"outputs": outputs, "parameters": parameters(model)}


class Changing(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = nn.Identity(), nn.Identity(), nn.Identity()

    def forward(self, order, x):
        return [getattr(self, name)(x if name == "a" else x[:1, :2].float()) for name in order]


@case
def changing_order_and_shapes():
    model = Changing()
    inputs = [torch.ones(2, 3), torch.ones(3, 2), *[torch.ones(3, 2, dtype=torch.int32)] * 3]
    return [len(model(order, x)) for order, x in zip(["abc", "abc", "acc", "cba", "abc"], inputs, strict=True)]


class Complaining(nn.Module):
    def forward(self, x):
        warnings.warn("from the caller", stacklevel=4)
        return x


@case
def errors_and_warnings():
    model = named("Failing", nn.Linear(4, 4), Complaining(), nn.Linear(5, 5))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            try:
                model(torch.ones(1, 4))
            except RuntimeError:
                text = traceback.format_exc()
    return [text, [(each.filename, each.lineno) for each in caught]]


@case
def timeouts():
    """Most of each call is the adapter's Python, so that is where the handler raises."""

    def handler(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, handler)
    for _ in range(10):
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.002)
            while True:
                KEPT.append(nn.Identity())
                KEPT[-1](None)
        except TimeoutError:
            pass
    return "each arrived"


@case
def threads():
    model = named("Threaded", nn.Linear(8, 8), nn.Linear(8, 8))
    workers = [threading.Thread(target=lambda: [model(torch.ones(1, 8)) for _ in range(25)]) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


class Direct(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(Block(4, 8) for _ in range(3))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x


@case
def direct():
    model = Direct()
    return [digest(model.forward(torch.ones(1, 4))) for _ in range(2)]


@case
def hooks_copies_and_modes():
    class Logging(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            log.append(function.__name__)
            return function(*args, **kwargs or {})

    log = []
    model, x = Block(4, 6), torch.ones(1, 4)
    with Logging(), model.up.register_forward_hook(lambda module, args, output: output * 2):
        output = model(x)
    copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    seen = [log, digest(output), [digest(each(x)) for each in copies], sorted(vars(model))]
    references = [weakref.ref(each) for each in (model, model.up, model.up.weight, x)]
    del model, x, output
    gc.collect()
    return [*seen, [each() is None for each in references]]


class Trained(Direct):
    def forward(self, x):
        for layer in self.layers:
            x = checkpoint(layer, x, use_reentrant=False)
        return x


@case
def training():
    model, loss = Trained(), nn.MSELoss()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(4):
        loss(model(torch.ones(2, 4)), torch.zeros(2, 4)).backward()
        optimizer.step()
    return [digest(each) for each in model.parameters()]


class Broken(nn.Module):
    def forward(self, x):
        torch._dynamo.graph_break()
        return x + 1


@case
def compiled():
    def backend(graph, inputs):
        graphs.append(graph.code)
        return graph

    def make(name, *more):
        return named(name, Block(4, 8), *more, Block(4, 8))

    hooked, in_place, regional, in_function = (
        make("Hooked"),
        make("InPlace"),
        make("Regional"),
        make("InFunction", Broken()),
    )
    hooked[0].up.register_forward_hook(lambda module, args, output: output * 2)
    in_place.compile(backend=backend, fullgraph=True)
    regional[1].compile(backend=backend)
    seen = {}
    for name, model in {
        "whole": torch.compile(make("Whole"), backend=backend, fullgraph=True),
        "hooked": torch.compile(hooked, backend=backend, fullgraph=True),
        "in place": in_place,
        "regional": regional,
        "broken": torch.compile(make("WithBreak", Broken()), backend=backend),
        "function": torch.compile(lambda x: in_function(x), backend=backend),
    }.items():
        torch._dynamo.reset()
        graphs = []
        seen[name] = {"outputs": [digest(model(torch.ones(rows, 4))) for rows in (2, 2, 3, 4)], "graphs": graphs}
    return seen


class Exported(Direct):
    pass


@case
def tracers():
    model, x = Exported(), torch.ones(2, 4)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        traced, scripted = trace(model, x, check_trace=False), script(model)
        saved = io.BytesIO()
        save(scripted, saved)
        loaded = load(io.BytesIO(saved.getvalue()))
    return {
        "traced": str(traced.inlined_graph),
        "scripted": digest(loaded(x)),
        "fx": torch.fx.symbolic_trace(model).code,
        "exported": [str(torch.export.export(model, (x,), strict=strict)) for strict in (False, True)],
        "parameters": parameters(model),
    }


@case
def fork():
    model = named("Forked", nn.Linear(4, 4), nn.Linear(4, 2))
    model(torch.ones(1, 4))
    child = multiprocessing.get_context("fork").Process(target=lambda: [model(torch.ones(1, 4)) for _ in range(2)])
    child.start()
    child.join()
    return child.exitcode


torch.set_num_threads(1)
torch.manual_seed(0)
json.dump({each.__name__: each() for each in CASES if each.__name__ in sys.argv or len(sys.argv) == 1}, sys.stdout)
