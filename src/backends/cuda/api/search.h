#pragma once

#include <string>

namespace tercel::cuda {

/// What to give `dlopen` for one of NVIDIA's libraries. That is the first of:
///
///   1. the one that the process has loaded already;
///   2. one from NVIDIA's wheels in the Python environment, which PyTorch would load there too;
///   3. the one that the system finds;
///   4. that of the toolkit in CUDA_HOME, CUDA_PATH or /usr/local/cuda.
///
/// If TERCEL_CUDA_LIBRARY_PATH is set, its folders are searched and nothing else is.
std::string locate(const std::string& file);

}  // namespace tercel::cuda
