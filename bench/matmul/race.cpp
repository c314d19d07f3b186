#include "race.h"

#include <algorithm>

namespace bench {
namespace {

constexpr int rounds = 40;

/// One contender's graph, and a pair of events for each time that it has run.
class Entrant {
 public:
  Entrant(const Contender& contender, cudaStream_t stream) : stream_(stream) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    contender.launch();
    check(cudaStreamEndCapture(stream, &graph));
    cudaGraphExec_t runnable = nullptr;
    check(cudaGraphInstantiate(&runnable, graph, 0));
    graph_.reset(runnable);
    check(cudaGraphDestroy(graph));
  }

  void run() {
    mark();
    check(cudaGraphLaunch(graph_.get(), stream_));
    mark();
  }

  double median_microseconds() const {
    std::vector<float> times(events_.size() / 2);
    for (size_t i = 0; i < times.size(); ++i) {
      check(cudaEventElapsedTime(&times[i], events_[2 * i].get(), events_[2 * i + 1].get()));
    }
    std::sort(times.begin(), times.end());
    return 1e3 * (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  }

 private:
  void mark() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event));
    events_.emplace_back(event, cudaEventDestroy);
    check(cudaEventRecord(event, stream_));
  }

  cudaStream_t stream_;
  std::unique_ptr<CUgraphExec_st, cudaError_t (*)(cudaGraphExec_t)> graph_{nullptr, cudaGraphExecDestroy};
  std::vector<std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>> events_;
};

/// Empties L2 by reading a large buffer. Writing one would leave dirty lines for the timed run to pay for.
class CacheEvictor {
 public:
  explicit CacheEvictor(cublasHandle_t cublas) : cublas_(cublas) { data_.fill_bytes(0); }

  void evict() const {
    check(cublasSetPointerMode(cublas_, CUBLAS_POINTER_MODE_DEVICE));  // So that the host does not wait for the sum.
    check(cublasSasum(cublas_, count, data_.data(), 1, sum_.data()));
    check(cublasSetPointerMode(cublas_, CUBLAS_POINTER_MODE_HOST));
  }

 private:
  static constexpr int count = 64 << 20;
  cublasHandle_t cublas_;
  Buffer<float> data_{size_t{count}};
  Buffer<float> sum_{size_t{1}};
};

}  // namespace

std::vector<double> race(const std::vector<Contender>& contenders, const Queue& queue) {
  std::vector<Entrant> entrants;
  for (const Contender& contender : contenders) entrants.emplace_back(contender, queue.stream);
  const CacheEvictor cache(queue.cublas);
  for (int round = 0; round < rounds; ++round) {
    for (Entrant& entrant : entrants) {
      cache.evict();
      entrant.run();
    }
  }
  check(cudaStreamSynchronize(queue.stream));
  std::vector<double> times;
  for (const Entrant& entrant : entrants) times.push_back(entrant.median_microseconds());
  return times;
}

}  // namespace bench
