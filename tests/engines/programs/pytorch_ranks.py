"""A rank of a job under torchrun. Rank 1 has a wider model, and each pass ends with an all-reduce over gloo."""

import torch
import torch.distributed as dist

torch.set_num_threads(1)
dist.init_process_group("gloo")
width = 2048 if dist.get_rank() == 1 else 64
model = torch.nn.Sequential(torch.nn.Linear(64, width), torch.nn.ReLU(), torch.nn.Linear(width, 64))
with torch.no_grad():
    for _ in range(6):
        dist.all_reduce(model(torch.ones(256, 64)))
dist.destroy_process_group()
