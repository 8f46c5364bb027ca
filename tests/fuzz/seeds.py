"""Small, varied inputs for the fuzzers to start from. Each function writes its files into a folder."""

import gzip
import sqlite3
import struct
import tarfile
from contextlib import closing

from support.chrome_trace import annotation, call, kernel, operator, span, text_of
from support.forge import zstd
from support.sanitized import SANITIZED
from support.tracing import ROOT, succeed

KERNELS = ["rms_norm_kernel", "sm90_xmma_gemm_f16", "flash_fwd_kernel", "_Z4gemmILi128EEvv", "silu_and_mul"]
NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def compacted(spool):
    """With blocks of 4 KiB, which cuts some short."""
    header_bytes, block_bytes = struct.unpack_from("<II", spool, 12)
    blocks = [bytearray(spool[at : at + 4096]) for at in range(header_bytes, len(spool), block_bytes)]
    for block in blocks:
        struct.pack_into("<I", block, 0, min(struct.unpack_from("<I", block)[0], 504))
    return spool[:12] + struct.pack("<II", 512, 4096) + spool[20:512] + b"".join(blocks)


def capture(folder):
    for archive_path in (ROOT / "tests/compat").glob("*/capture.tar.xz"):
        with tarfile.open(archive_path) as archive:
            files = {m.name.split("/")[-1]: archive.extractfile(m).read() for m in archive if m.isfile() and m.size}
        for name, data in files.items():
            if name.endswith(".ltspool"):
                (folder / name).write_bytes(compacted(data))
            elif name.endswith(".ltstream"):
                (folder / name).write_bytes(data)
                succeed(SANITIZED / "thin_capture", folder / name, folder / name)
            elif name.endswith(".ltsymbols"):
                (folder / name).write_bytes(min((d for n, d in files.items() if "ltstream" in n), key=len) + data)


def model(steps, blocks, names):
    """The events of a model's steps. `names` are the ranges round each step, with {} for its number."""
    events = []
    for step in range(steps):
        start = 1000 * step
        events += [annotation(name.format(step), start + depth, 900 - 2 * depth) for depth, name in enumerate(names)]
        for number, name in enumerate(["embedding", *KERNELS * blocks, "argmax"]):
            ts, correlation = start + 10 + 20 * number, 100 * step + number + 1
            events += [call(ts, correlation), kernel(ts + 6, correlation, 3 + number % 5, name)]
    return events


def memory(ts, size, address, device=1):
    args = {"Bytes": size, "Addr": address, "Device Type": device, "Device Id": 0}
    args |= {"Total Allocated": 4096 + ts, "Total Reserved": 1 << 21}
    return {"ph": "i", "name": "[memory]", "pid": 40, "tid": 1, "ts": ts, "args": args}


def modules():
    events = []
    for step in range(5):
        start = 1000 * step
        events += [annotation(f"ProfilerStep#{step}", start, 900), memory(start + 1, 512, 4096 * (step + 1))]
        for layer in range(3):
            ts, correlation = start + 100 * layer + 10, 10 * step + layer + 1
            events.append(span("python_function", f"nn.Module: Block_{layer}", ts, 80))
            events.append(operator("aten::linear", ts + 2, 40, [[2, 8, 64], [32, 64], [32]]))
            events += [call(ts + 5, correlation), kernel(ts + 9, correlation, 10 + 30 * (layer == 1), KERNELS[1])]
        events += [memory(start + 500, 64, 64, 0), memory(start + 600, -64, 64, 0)]
    return events


def assorted():
    message = {"Collective name": "allreduce", "dtype": "Float", "Group size": 4, "Process Group Name": "0"}
    message |= {"In msg nelems": 1000, "Out msg nelems": 1000, "Process Group Ranks": "[0, 1, 2, 3]"}
    convolution = ["", "", "", "[1, 1]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "1"]
    heads = [[1, 4, 16, 8]] * 3 + [[]] * 4
    return [
        {"ph": "M", "name": "process_name", "pid": 40, "tid": 0, "args": {"name": "python"}},
        {"ph": "M", "name": "thread_name", "pid": 40, "tid": 1, "args": {"name": "main"}},
        {"ph": "B", "cat": "other", "name": "open", "pid": 40, "tid": 2, "ts": 1},
        {"ph": "E", "pid": 40, "tid": 2, "ts": 90},
        {"ph": "i", "name": "mark", "pid": 40, "tid": 1, "ts": 2},
        span("python_function", "model.py(12): forward", 3, 500),
        operator("aten::convolution", 10, 8, [[1, 3, 8, 8], [4, 3, 3, 3]] + [[]] * 7, values=convolution),
        operator("aten::scaled_dot_product_attention", 20, 8, heads, values=["", "", "", "", "0.", "False", ""]),
        operator("aten::bmm", 30, 8, [[2, 4, 8], [2, 8, 4]]),
        *(call(ts + 1, ts) for ts in (10, 20, 30)),
        *(kernel(ts + 5, ts, name=KERNELS[1]) for ts in (10, 20, 30)),
        operator("nccl:all_reduce", 40, 8, [[1000]], ["float"]),
        *(call(ts, ts) for ts in (41, 141, 241)),
        *(kernel(ts + 5, ts, name=NCCL, **message) for ts in (41, 141, 241)),
        call(50, 50, name="cudaMemcpyAsync"),
        span("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 55, 4, device=0, stream=8, correlation=50, bytes=4096),
        span("gpu_memset", "Memset (Device)", 60, 1, device=0, stream=7, correlation=51, bytes=64),
        call(70, 70, 9, "cudaStreamSynchronize"),
        span("cuda_sync", "Stream Sync", 71, 7, correlation=70),
        span("overhead", "Lazy Function Loading", 80, 5),
        *(call(ts, ts, name="cudaGraphLaunch") for ts in (300, 400)),
        *(kernel(ts + 6 * n, ts, name=name) for ts in (300, 400) for n, name in enumerate(KERNELS, 1)),
        span("cuda_runtime", "hipExtModuleLaunchKernel", 490, 2, kernel="gemm", grid=[64, 1, 1], block=[32, 1, 1]),
    ]


def traces():
    requests = model(4, 1, ["request {}", "prefill"])
    return {"bare": model(4, 3, []), "requests": requests, "modules": modules(), "assorted": assorted()}


def kineto(folder):
    gpu = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "totalGlobalMem": 1 << 36, "computeMajor": 9, "numSms": 132}
    header = {"deviceProperties": [gpu | {"computeMinor": 0}], "distributedInfo": {"rank": 1, "world_size": 4}}
    for name, events in traces().items():
        (folder / name).write_text(text_of(events, baseTimeNanoseconds=17 * 10**17, host_name="h", **header))
    small = text_of(assorted()[:8])
    forms = {"gz": gzip.compress(small.encode(), mtime=0), "zst": zstd(small.encode()), "wide": small.encode("utf-16")}
    for name, data in forms.items():
        (folder / name).write_bytes(data)


def export_rows(events, pid, strings):
    """The tables and rows that Nsight Systems would have for a Chrome trace's events."""
    process = 1 << 48 | pid << 24
    for event in (event for event in events if event["ph"] == "X"):
        args, name = event["args"], strings.setdefault(event["name"], len(strings))
        row = {"start": 1000 * event["ts"] + pid, "end": 1000 * (event["ts"] + event["dur"]) + 2 * pid}
        host = row | {"globalTid": process | event["tid"]}
        work = row | {"globalPid": process, "deviceId": 0, "contextId": 1, "streamId": args.get("stream")}
        work |= {"correlationId": args.get("correlation"), "graphNodeId": None}
        shape = {f"{part}{axis}": 4 for part in ("grid", "block") for axis in "XYZ"} | {"registersPerThread": 32}
        shape |= {"staticSharedMemory": 0, "dynamicSharedMemory": 1024, "demangledName": name}
        yield {
            "cuda_runtime": (
                "RUNTIME",
                host | {"correlationId": work["correlationId"], "nameId": name, "returnValue": 0},
            ),
            "kernel": ("KERNEL", work | shape),
            "gpu_memcpy": ("MEMCPY", work | {"bytes": 4096, "copyKind": 1, "srcKind": 0, "dstKind": 2}),
            "gpu_memset": ("MEMSET", work | {"bytes": 64}),
            "cuda_sync": ("SYNCHRONIZATION", work | {"syncType": 3}),
            "overhead": ("GRAPH_TRACE", work | {"graphId": 2}),
        }.get(event["cat"], (None, host | {"eventType": 59, "domainId": 0, "endGlobalTid": None, "textId": name}))


def nsight(folder):
    gpu = {"id": 0, "name": "Tesla T4", "uuid": "00", "computeMajor": 7, "computeMinor": 5, "smCount": 40}
    for name, events in traces().items():
        strings = {}
        pids = (8, 9, 10) if name == "assorted" else (8,)
        tables = {
            "PROCESSES": [{"globalPid": 1 << 48 | pid << 24, "name": "server"} for pid in pids],
            "ThreadNames": [{"globalTid": 1 << 48 | 8 << 24 | 1, "nameId": 0}],
            "TARGET_INFO_GPU": [gpu | {"clockRate": 10**9, "totalMemory": 1 << 34, "memoryBandwidth": 3 * 10**11}],
            "TARGET_INFO_CUDA_DEVICE": [{"pid": pid, "cudaId": 0, "gpuId": 0} for pid in pids],
            "TARGET_INFO_SESSION_START_TIME": [{"utcEpochNs": 17 * 10**17}],
        }
        for pid in pids:
            for kind, row in export_rows(events, pid, strings):
                tables.setdefault(f"CUPTI_ACTIVITY_KIND_{kind}" if kind else "NVTX_EVENTS", []).append(row)
        tables["StringIds"] = [{"id": number, "value": text} for text, number in strings.items()]
        with closing(sqlite3.connect(folder / name)) as database, database:
            database.execute("PRAGMA page_size = 512")
            for table, rows in tables.items():
                database.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
                database.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(rows[0])})", rows)
    (folder / "gz").write_bytes(gzip.compress((folder / "requests").read_bytes(), mtime=0))
