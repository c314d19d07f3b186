// Remembers what recent requests came to.
#include "tile/launch/recent_launches.h"

#include <cstring>
#include <utility>

#include "tile/device/types.h"

namespace tile {
namespace {

/// Spells all that a launch depends on as numbers. Two requests that differ are never spelt alike.
template <class Take>
void spell_request(const Request& request, bool may_tune, const Take& take) {
  take(static_cast<uint64_t>(request.entry) << 32 | request.arguments.size() << 1 | (may_tune ? 1 : 0));
  for (const Argument& each : request.arguments) {
    take(static_cast<uint64_t>(each.rank) << 16 | static_cast<uint64_t>(each.dtype) << 8 |
         static_cast<uint64_t>(each.kind));
    take(each.kind == Argument::Kind::Memory ? reinterpret_cast<uintptr_t>(each.data) : each.bits);
    for (int axis = 0; axis < each.rank; ++axis) {
      take(static_cast<uint64_t>(each.shape[axis]));
      take(static_cast<uint64_t>(each.strides[axis]));
    }
    if (each.word == nullptr) continue;
    for (const char* letter = each.word; *letter != 0; ++letter) take(static_cast<unsigned char>(*letter));
    take(0);
  }
}

}  // namespace

void DriverLaunch::assign(cuda::Function kernel, unsigned block_count, const KernelCall& call, void** arguments) {
  function = kernel;
  blocks = block_count;
  threads = call.threads;
  shared_bytes = call.shared_bytes;
  const auto words_of = [](const KernelArg& arg) {
    return arg.kind == KernelArg::Kind::TensorMap ? sizeof(device::TensorMap) / sizeof(uint64_t) : 1;
  };
  size_t words = 0;
  for (const KernelArg& arg : call.args) words += words_of(arg);
  values.resize(words);
  addresses.clear();
  uint64_t* next = values.data();
  for (const KernelArg& arg : call.args) {
    std::memcpy(next, *arguments++, words_of(arg) * sizeof *next);
    addresses.push_back(next);
    next += words_of(arg);
  }
}

RecentLaunches::Place::Place(RecentLaunches& all, const Request& request, bool may_tune)
    : request_(request), may_tune_(may_tune) {
  if (request.picker != nullptr || request.rehearsal != nullptr || request.stream.needed_bytes != nullptr) return;
  uint64_t hash = 0;
  size_t length = 0;
  spell_request(request, may_tune, [&](uint64_t word) {
    hash = (hash << 23 | hash >> 41) + word * 0x9e3779b97f4a7c15;
    ++length;
  });
  Slot& slot = all.slots_[hash * 0xff51afd7ed558ccd >> (64 - slot_bits)];
  if (slot.is_held.exchange(true, std::memory_order_acquire)) return;
  slot_ = &slot;
  repeats_ = std::exchange(slot.last_hash, hash) == hash;
  if (slot.launch.request.size() != length) return;
  const uint64_t* next = slot.launch.request.data();
  uint64_t difference = 0;
  spell_request(request, may_tune, [&](uint64_t word) { difference |= word ^ *next++; });
  is_known_ = difference == 0;
}

RecentLaunch* RecentLaunches::Place::vacate() {
  if (!repeats_ && !is_known_) return nullptr;
  is_known_ = false;
  slot_->launch.request.clear();
  return &slot_->launch;
}

void RecentLaunches::Place::keep() {
  spell_request(request_, may_tune_, [this](uint64_t word) { slot_->launch.request.push_back(word); });
}

}  // namespace tile
