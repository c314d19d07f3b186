// Runs the threads of one block at a time, and carries out the instructions at which they meet.
//
// A warp's lanes run in turn, each until it must wait. If all 32 wait at one warp instruction, it is carried out and
// they go on. The next warp runs only when this one is at a barrier or has ended.
#pragma once

#include <memory>
#include <vector>

#include "tile/emulator/emulator.h"
#include "tile/emulator/fault.h"
#include "tile/emulator/fiber.h"
#include "tile/emulator/global_memory.h"
#include "tile/emulator/shared_memory.h"
#include "tile/emulator/tensor_core.h"

namespace tile::emulator {

/// Why a thread has stopped, and the operands of the instruction that it has stopped at.
struct Wait {
  enum class Kind : u8 { End, Barrier, WarpBarrier, Shuffle, LoadMatrices, Mma };

  Kind kind = Kind::End;
  Line line = 0;
  u32* result = nullptr;
  u32 operand = 0;  ///< The word of a shuffle, or the address of a row.
  int number = 0;   ///< The lane that a shuffle reads, or the count of matrices.
  bool transposed = false;
  const MmaForm* form = nullptr;
  const u32* a = nullptr;
  const u32* b = nullptr;
};

class Block {
 public:
  /// Each thread runs `body`, which must call the kernel and then wait with `End`, for ever.
  Block(const Launch& launch, Outcome& outcome, void (*body)());

  /// Runs block number `id` until it ends, or until the outcome has an error.
  void run(int id);

  /// The sums over the blocks that have run.
  const Counters& counters() const { return counters_; }

  // The rest is for the running thread to call.

  int id() const { return id_; }
  int thread() const { return thread_; }
  const Launch& launch() const { return launch_; }
  Outcome& outcome() { return outcome_; }
  GlobalMemory& global() { return global_; }
  SharedMemory& shared() { return shared_; }

  /// Returns once the instruction has been carried out.
  void wait(const Wait& instruction);

  /// Calls `action` with the running thread's `Access`. If that faults, the block ends and this does not return.
  template <class Action>
  void attempt(Use use, Line line, const Action& action) {
    try {
      return action(Access{thread_, use, line});
    } catch (const Fault& error) {
      report(error, line);
    }
    abandon();  // Outside the handler, so that the exception is freed.
  }

  /// Stops the block for good. The outcome must have an error.
  void abandon() { fibers_[thread_]->switch_to(scheduler_); }

 private:
  void run_warp(int first);
  void check_together(int first, int count, int step);
  void shuffle(int first);
  void load_matrices(int first);
  void multiply(int first);
  void report(const Fault& error, Line line);

  const Launch& launch_;
  Outcome& outcome_;
  Counters counters_;
  RaceDetector races_;
  TrafficMeter meter_;
  GlobalMemory global_;
  SharedMemory shared_;
  Fiber scheduler_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<const Wait*> waits_;  ///< Each is on its thread's stack.
  int id_ = 0;
  int thread_ = 0;
};

}  // namespace tile::emulator
