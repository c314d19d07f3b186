// Runs the threads of one block at a time, and carries out the instructions at which they meet.
//
// A warp's lanes run in turn, each until it must wait. If all 32 wait at one warp instruction, it is carried out and
// they go on. The next warp runs only when this one cannot, so each gets as far ahead of the others as it may.
#pragma once

#include <memory>
#include <vector>

#include "tile/emulator/copy_engine.h"
#include "tile/emulator/emulator.h"
#include "tile/emulator/fault.h"
#include "tile/emulator/fiber.h"
#include "tile/emulator/global_memory.h"
#include "tile/emulator/shared_memory.h"
#include "tile/emulator/tensor_core.h"
#include "tile/emulator/warpgroup.h"

namespace tile::emulator {

/// Why a thread has stopped, and the operands of the instruction that it has stopped at.
struct Wait {
  enum class Kind : u8 {
    End,
    Barrier,
    WarpBarrier,
    Shuffle,
    LoadMatrices,
    StoreMatrices,
    Mma,
    Phase,
    NamedBarrier,
    Signal,
    GroupMma,  // This and the rest are for a whole warpgroup.
    FenceProducts,
    CommitProducts,
    WaitProducts,
    SetRegisters
  };

  Kind kind = Kind::End;
  Line line = 0;
  u32* result = nullptr;
  u32 operand = 0;  ///< The word of a shuffle, the address of a row or a barrier, or a count of threads.
  int number = 0;   ///< The lane that a shuffle reads, a parity, a barrier's id, or a count.
  bool transposed = false;
  const MmaForm* form = nullptr;
  const u32* a = nullptr;
  const u32* b = nullptr;
  const GroupProduct* product = nullptr;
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
  Ordering& ordering() { return ordering_; }
  PhaseBarriers& phases() { return phases_; }
  CopyEngine& boxes() { return boxes_; }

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
  struct Warp {
    u32 ready = 0;           ///< The lanes that may run, a bit each.
    bool is_parked = false;  ///< At a named barrier.
    int registers = 0;       ///< Of each thread.
  };

  void run_warps();
  bool carry_out(int warp);
  bool carry_out_in_group(int group);
  bool pass_phases(int warp);
  void arrive_by_name(int warp);
  void check_no_deadlock();
  void end();
  void check_together(int first, int count, int step);
  void shuffle(int first);
  void load_matrices(int first);
  void store_matrices(int first);
  void multiply(int first);
  void report(const Fault& error, Line line);

  const Launch& launch_;
  Outcome& outcome_;
  Counters counters_;
  Ordering ordering_;
  RaceDetector races_;
  TrafficMeter meter_;
  GlobalMemory global_;
  SharedMemory shared_;
  PhaseBarriers phases_;
  NamedBarriers named_;
  CopyEngine boxes_;
  std::vector<Warpgroup> groups_;
  Fiber scheduler_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<const Wait*> waits_;  ///< Each is on its thread's stack.
  std::vector<Warp> warps_;
  int id_ = 0;
  int thread_ = 0;
};

}  // namespace tile::emulator
