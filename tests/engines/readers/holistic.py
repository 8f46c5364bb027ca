"""holistic.py FOLDER...: prints what Holistic Trace Analysis finds for each rank of each folder, in microseconds."""

import json
import logging
import sys

from hta.trace_analysis import TraceAnalysis

logging.disable(logging.WARNING)
answers = []
for folder in sys.argv[1:]:
    analysis = TraceAnalysis(trace_dir=folder, include_last_profiler_step=True)
    ranks = {row["rank"]: row for row in analysis.get_temporal_breakdown(visualize=False).to_dict("records")}
    launches = analysis.get_cuda_kernel_launch_stats(list(ranks), include_memory_events=False, visualize=False)
    for rank, row in ranks.items():
        row["launches"] = len(launches[rank])
    answers.append(list(ranks.values()))
print(json.dumps(answers))
