"""Takes "requests N" as tests/programs/server.c does. Each runs a model in PyTorch, and one in ONNX Runtime."""

import os
import sys

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 4))

values = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [2, 8]) for name in "xy"]
weight = numpy_helper.from_array(np.ones((8, 8), np.float32), "w")
graph = helper.make_graph(
    [helper.make_node("MatMul", ["x", "w"], ["y"], "product")], "g", values[:1], values[1:], [weight]
)
proto = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
session = onnxruntime.InferenceSession(proto.SerializeToString(), providers=["CPUExecutionProvider"])

print(os.getpid(), flush=True)
for line in sys.stdin:
    for _ in range(int(line.split()[1])):
        model(torch.ones(2, 8))
        session.run(None, {"x": np.ones((2, 8), np.float32)})
    print(os.getpid(), flush=True)
