// Owns GPU memory, and turns CUDA's and cuBLAS's errors into exceptions.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>
#include <vector>

namespace bench {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

/// Its copies use the default stream, so they are ordered with all other work.
template <class T>
class Buffer {
 public:
  explicit Buffer(size_t count) : count_(count) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, count * sizeof(T)));
    memory_.reset(memory);
  }

  explicit Buffer(const std::vector<T>& values) : Buffer(values.size()) {
    check(cudaMemcpy(data(), values.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  void fill_bytes(int byte) const { check(cudaMemset(data(), byte, count_ * sizeof(T))); }

  std::vector<T> read() const {
    std::vector<T> values(count_);
    check(cudaMemcpy(values.data(), data(), count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t count_;
  std::unique_ptr<void, cudaError_t (*)(void*)> memory_{nullptr, cudaFree};
};

/// A stream, and a cuBLAS handle that works on it.
struct Queue {
  Queue() {
    check(cudaStreamCreate(&stream));
    check(cublasCreate(&cublas));
    check(cublasSetStream(cublas, stream));
    check(cublasSetWorkspace(cublas, workspace.data(), workspace_bytes));  // Or a graph would allocate its own.
  }

  ~Queue() {
    cublasDestroy(cublas);
    cudaStreamDestroy(stream);
  }

  static constexpr size_t workspace_bytes = size_t{32} << 20;
  Buffer<char> workspace{workspace_bytes};
  cudaStream_t stream = nullptr;
  cublasHandle_t cublas = nullptr;
};

}  // namespace bench
