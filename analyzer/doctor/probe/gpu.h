#pragma once

/// Describes the driver and its GPUs, and then allocates, copies and launches on the first. Returns an exit status.
int use_gpu(void);
