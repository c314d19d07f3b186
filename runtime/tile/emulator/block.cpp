#include "tile/emulator/block.h"

namespace tile::emulator {
namespace {

using Kind = Wait::Kind;

std::string describe(const Wait& wait) {
  static constexpr const char* names[] = {"", "barrier", "warp_barrier", "shuffle", "load_matrices", "mma"};
  if (wait.kind == Kind::End) return "has ended";
  return concat("waits at the `", names[static_cast<int>(wait.kind)], "` on line ", wait.line);
}

}  // namespace

Block::Block(const Launch& launch, Outcome& outcome, void (*body)())
    : launch_(launch),
      outcome_(outcome),
      meter_(counters_, launch.count),
      global_(launch.regions, races_, meter_),
      shared_(launch.shared_bytes, launch.threads, races_, meter_),
      waits_(launch.threads) {
  for (int thread = 0; thread < launch.threads; ++thread) fibers_.push_back(std::make_unique<Fiber>(body));
}

void Block::run(int id) {
  id_ = id;
  races_.start_block();
  global_.start_block();
  shared_.start_block();
  try {
    while (true) {
      for (int first = 0; first < launch_.threads; first += warp_size) {
        run_warp(first);
        if (!outcome_.ok()) return;
      }
      check_together(0, launch_.threads, warp_size);
      if (waits_[0]->kind == Kind::End) return;
      races_.pass_barrier();
      global_.pass_barrier();
      ++counters_.barriers;
    }
  } catch (const Fault& error) {
    report(error, waits_[thread_]->line);
  }
}

void Block::run_warp(int first) {
  while (true) {
    thread_ = first;
    scheduler_.switch_to(*fibers_[first]);
    if (!outcome_.ok()) return;
    meter_.settle();
    check_together(first, warp_size, 1);
    switch (waits_[first]->kind) {
      case Kind::End:
      case Kind::Barrier: return;
      case Kind::WarpBarrier: races_.pass_warp_barrier(first / warp_size); break;
      case Kind::Shuffle: shuffle(first); break;
      case Kind::LoadMatrices: load_matrices(first); break;
      case Kind::Mma: multiply(first); break;
    }
  }
}

void Block::wait(const Wait& instruction) {
  const int self = thread_;
  waits_[self] = &instruction;
  const bool last = self % warp_size == warp_size - 1;
  fibers_[self]->switch_to(last ? scheduler_ : *fibers_[++thread_]);
}

/// Checks that every `step`-th of the `count` threads from `first` has stopped in the same place.
void Block::check_together(int first, int count, int step) {
  const Wait& leader = *waits_[first];
  for (int other = first + step; other < first + count; other += step) {
    const Wait& wait = *waits_[other];
    if (wait.kind == leader.kind && wait.line == leader.line && wait.form == leader.form) continue;
    thread_ = other;
    fault(describe(wait), ", but thread ", first, " ", describe(leader), ": they have diverged, and may deadlock");
  }
}

void Block::shuffle(int first) {
  const Wait* const* lanes = &waits_[first];
  for (int lane = 0; lane < warp_size; ++lane)
    *lanes[lane]->result = lanes[lanes[lane]->number & (warp_size - 1)]->operand;
  ++counters_.shuffles;
}

void Block::load_matrices(int first) {
  const Wait* const* lanes = &waits_[first];
  for (int matrix = 0; matrix < lanes[0]->number; ++matrix) {
    device::u16 rows[8][8];
    for (int row = 0; row < 8; ++row) {
      thread_ = first + 8 * matrix + row;
      shared_.load_row(rows[row], waits_[thread_]->operand, {thread_, Use::Read, lanes[0]->line});
    }
    for (int lane = 0; lane < warp_size; ++lane) {
      const int row = lane / 4;
      const int column = lane % 4 * 2;
      lanes[lane]->result[matrix] = lanes[0]->transposed ? rows[column][row] | u32{rows[column + 1][row]} << 16
                                                         : rows[row][column] | u32{rows[row][column + 1]} << 16;
    }
  }
  ++counters_.matrix_loads;
}

void Block::multiply(int first) {
  std::array<Fragments, warp_size> fragments;
  for (int lane = 0; lane < warp_size; ++lane) {
    const Wait& wait = *waits_[first + lane];
    fragments[lane] = {wait.result, wait.a, wait.b};
  }
  multiply_fragments(*waits_[first]->form, fragments);
  ++counters_.mma;
}

void Block::report(const Fault& error, Line line) {
  outcome_.error =
      concat(line == 0 ? "" : concat("line ", line, ": "), "thread ", thread_, " of block ", id_, " ", error.what());
}

}  // namespace tile::emulator
