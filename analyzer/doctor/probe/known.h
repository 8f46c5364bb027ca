#pragma once

// What the probe does, for the doctor to look for in its capture.

enum {
  kProbeBlocks = 100,
  kProbeBlockBytes = 1000,
  kProbeMappedBytes = 1 << 20,
  kProbeReadBytes = 64,
  kProbeDeviceBytes = 12288
};

#define PROBE_KERNEL "layertrace_probe"
