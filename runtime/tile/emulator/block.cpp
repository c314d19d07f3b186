#include "tile/emulator/block.h"

#include <algorithm>
#include <set>

namespace tile::emulator {
namespace {

using Kind = Wait::Kind;

constexpr u32 all_lanes = ~0U;
constexpr int registers_per_block = 64 * 1024;

std::string describe(const Wait& wait) {
  static constexpr const char* names[] = {"",
                                          "barrier",
                                          "warp_barrier",
                                          "shuffle",
                                          "load_matrices",
                                          "store_matrices",
                                          "mma",
                                          "wait_phase",
                                          "barrier_among",
                                          "signal_barrier",
                                          "group_mma",
                                          "fence_products",
                                          "commit_products",
                                          "wait_products",
                                          "grow_registers` or `shrink_registers"};
  if (wait.kind == Kind::End) return "has ended";
  return concat("waits at the `", names[static_cast<int>(wait.kind)], "` on line ", wait.line);
}

bool is_for_warpgroup(Kind kind) { return kind >= Kind::GroupMma; }

/// The most that each thread can have at the start of a kernel.
int registers_at_launch(int threads) { return std::min(registers_per_block / threads, 255) / 8 * 8; }

}  // namespace

Block::Block(const Launch& launch, Outcome& outcome, void (*body)())
    : launch_(launch),
      outcome_(outcome),
      ordering_(launch.threads),
      races_(ordering_),
      meter_(counters_, launch.count),
      global_(launch.regions, races_, meter_),
      shared_(launch.shared_bytes, launch.threads, races_, meter_),
      phases_(shared_, ordering_),
      named_(launch.threads, ordering_),
      boxes_(global_, shared_, phases_, ordering_, counters_),
      waits_(launch.threads),
      warps_(launch.threads / warp_size) {
  for (int thread = 0; thread < launch.threads; ++thread) fibers_.push_back(std::make_unique<Fiber>(body));
  for (int first = 0; first + group_size <= launch.threads; first += group_size) {
    groups_.emplace_back(first / warp_size, shared_, ordering_);
  }
}

void Block::run(int id) {
  id_ = id;
  ordering_.start_block();
  races_.start_block();
  global_.start_block();
  shared_.start_block();
  phases_.start_block();
  named_.start_block();
  boxes_.start_block();
  for (Warpgroup& group : groups_) group.start_block();
  std::fill(warps_.begin(), warps_.end(), Warp{all_lanes, false, registers_at_launch(launch_.threads)});
  try {
    while (true) {
      run_warps();
      if (!outcome_.ok()) return;
      check_no_deadlock();
      check_together(0, launch_.threads, warp_size);
      if (waits_[0]->kind == Kind::End) return end();
      ordering_.pass_barrier();
      races_.pass_barrier();
      global_.pass_barrier();
      ++counters_.barriers;
      for (Warp& warp : warps_) warp.ready = all_lanes;
    }
  } catch (const Fault& error) {
    report(error, waits_[thread_]->line);
  }
}

/// Returns when no warp can go on.
void Block::run_warps() {
  const int warps = static_cast<int>(warps_.size());
  for (int warp = 0, idle = 0; idle < warps; warp = (warp + 1) % warps, ++idle) {
    while (warps_[warp].ready != 0 || carry_out(warp)) {
      idle = 0;
      if (warps_[warp].ready == 0) continue;
      thread_ = warp * warp_size + __builtin_ctz(warps_[warp].ready);
      scheduler_.switch_to(*fibers_[thread_]);
      if (!outcome_.ok()) return;
      meter_.settle();
    }
  }
}

void Block::wait(const Wait& instruction) {
  const int self = thread_;
  waits_[self] = &instruction;
  u32& ready = warps_[self / warp_size].ready;
  ready &= ready - 1;
  if (ready != 0) thread_ = self - self % warp_size + __builtin_ctz(ready);
  fibers_[self]->switch_to(ready == 0 ? scheduler_ : *fibers_[thread_]);
}

/// Every lane has stopped. Gives whether anything could be done.
bool Block::carry_out(int warp) {
  if (warps_[warp].is_parked) return false;
  const int first = warp * warp_size;
  const Wait* const* lanes = &waits_[first];
  if (std::any_of(lanes, lanes + warp_size, [](const Wait* wait) { return wait->kind == Kind::Phase; })) {
    return pass_phases(warp);
  }
  check_together(first, warp_size, 1);
  thread_ = first;
  switch (lanes[0]->kind) {
    case Kind::End:
    case Kind::Barrier: return false;
    case Kind::WarpBarrier: ordering_.pass_warp_barrier(warp); break;
    case Kind::Shuffle: shuffle(first); break;
    case Kind::LoadMatrices: load_matrices(first); break;
    case Kind::StoreMatrices: store_matrices(first); break;
    case Kind::Mma: multiply(first); break;
    case Kind::NamedBarrier:
    case Kind::Signal: arrive_by_name(warp); return true;
    default: return carry_out_in_group(first / group_size);
  }
  warps_[warp].ready = all_lanes;
  return true;
}

/// Lanes may wait for a phase on their own. It is quicker when they all wait for one.
bool Block::pass_phases(int warp) {
  const int first = warp * warp_size;
  const Wait* const* lanes = &waits_[first];
  const bool together = std::all_of(lanes, lanes + warp_size, [lanes](const Wait* wait) {
    return wait->kind == Kind::Phase && wait->operand == lanes[0]->operand && wait->number == lanes[0]->number;
  });
  for (int lane = 0; lane < (together ? 1 : warp_size); ++lane) {
    const Wait& wait = *lanes[lane];
    if (wait.kind != Kind::Phase) continue;
    thread_ = first + lane;
    if (phases_.try_wait(wait.operand, wait.number, {together ? lanes_of(warp) : thread_, Use::Read, wait.line})) {
      warps_[warp].ready |= together ? all_lanes : 1U << lane;
    }
  }
  if (together) ordering_.converge(warp);
  return warps_[warp].ready != 0;
}

void Block::arrive_by_name(int warp) {
  const Wait& wait = *waits_[thread_];
  const bool waits = wait.kind == Kind::NamedBarrier;
  warps_[warp].is_parked = true;
  const u32 freed = named_.arrive(wait.number, static_cast<int>(wait.operand), warp, waits) | (waits ? 0 : 1U << warp);
  for (size_t other = 0; other < warps_.size(); ++other) {
    if ((freed >> other & 1) != 0) warps_[other] = {all_lanes, false, warps_[other].registers};
  }
}

bool Block::carry_out_in_group(int group) {
  const int first = group * group_size;
  if (first + group_size > launch_.threads) fault(describe(*waits_[thread_]), ", but its warpgroup lacks warps");
  Warp* const warps = &warps_[first / warp_size];
  for (int thread = first; thread < first + group_size; ++thread) {
    if (warps_[thread / warp_size].ready != 0 || !is_for_warpgroup(waits_[thread]->kind)) return false;
  }
  check_together(first, group_size, 1);
  thread_ = first;
  const Wait& wait = *waits_[first];
  switch (wait.kind) {
    case Kind::GroupMma: {
      Warpgroup::Parts parts;
      for (int thread = 0; thread < group_size; ++thread) parts[thread] = waits_[first + thread]->product;
      groups_[group].multiply(parts, wait.line);
      ++counters_.group_mma;
      break;
    }
    case Kind::FenceProducts: groups_[group].fence(); break;
    case Kind::CommitProducts: groups_[group].commit(); break;
    case Kind::WaitProducts: groups_[group].wait(wait.number); break;
    default: {
      int spare = static_cast<int>(warps_.size()) * registers_at_launch(launch_.threads);
      for (const Warp& warp : warps_) spare -= warp.registers;
      if ((wait.number - warps->registers) * (group_size / warp_size) > spare) return false;
      for (int warp = 0; warp < group_size / warp_size; ++warp) warps[warp].registers = wait.number;
    }
  }
  for (int warp = 0; warp < group_size / warp_size; ++warp) warps[warp].ready = all_lanes;
  return true;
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

/// Names one thread for each place where some are stuck.
void Block::check_no_deadlock() {
  const auto is_stuck = [](const Wait* wait) { return wait->kind > Kind::Barrier; };
  const auto stuck = std::find_if(waits_.begin(), waits_.end(), is_stuck);
  if (stuck == waits_.end()) return;
  thread_ = static_cast<int>(stuck - waits_.begin());
  const auto state_of = [this](const Wait& wait) {
    if (wait.kind == Kind::Phase) return concat(describe(wait), " for ", phases_.describe(wait.operand));
    if (wait.kind == Kind::NamedBarrier) return concat(describe(wait), " for ", named_.describe(wait.number));
    return concat(describe(wait), wait.kind == Kind::SetRegisters ? " for registers or for its warpgroup" : "");
  };
  std::string text = state_of(**stuck);
  std::set<Line> told = {(*stuck)->line};
  for (int thread = 0; thread < launch_.threads; ++thread) {
    if (told.insert(waits_[thread]->line).second) text += concat("; thread ", thread, " ", state_of(*waits_[thread]));
  }
  fault(text, ": a deadlock");
}

void Block::end() {
  if (!ordering_.has_agents()) return;
  for (thread_ = 0; thread_ < launch_.threads; ++thread_) {
    boxes_.end_thread(thread_);
    if (thread_ / group_size < static_cast<int>(groups_.size())) groups_[thread_ / group_size].end_block();
  }
  thread_ = 0;
  phases_.end_block();
}

void Block::shuffle(int first) {
  const Wait* const* lanes = &waits_[first];
  for (int lane = 0; lane < warp_size; ++lane)
    *lanes[lane]->result = lanes[lanes[lane]->number & (warp_size - 1)]->operand;
  ++counters_.shuffles;
}

void Block::load_matrices(int first) {
  const Wait* const* lanes = &waits_[first];
  ordering_.converge(first / warp_size);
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

void Block::store_matrices(int first) {
  const Wait* const* lanes = &waits_[first];
  ordering_.converge(first / warp_size);
  for (int matrix = 0; matrix < lanes[0]->number; ++matrix) {
    device::u16 rows[8][8];
    for (int at = 0; at < 64; ++at) {
      (lanes[0]->transposed ? rows[at % 8][at / 8] : rows[at / 8][at % 8]) = lanes[at / 2]->a[matrix] >> at % 2 * 16;
    }
    for (int row = 0; row < 8; ++row) {
      thread_ = first + 8 * matrix + row;
      shared_.store_row(waits_[thread_]->operand, rows[row], {thread_, Use::Write, lanes[0]->line});
    }
  }
  meter_.settle();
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
