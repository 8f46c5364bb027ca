#pragma once

namespace layertrace::cuda {

/// Names this library as NVTX's tool, unless another has that place. For the constructor.
void offer_nvtx_injection();

}  // namespace layertrace::cuda
