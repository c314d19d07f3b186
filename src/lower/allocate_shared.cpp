#include "lower/allocate_shared.h"

#include <algorithm>

namespace tile::lower {
namespace {

using Kind = Statement::Kind;

/// Swizzles assume that a buffer starts on the first bank.
constexpr int64_t least_alignment = 128;
constexpr size_t most_kept_apart = 8;

struct Lifetime {
  int begin = 0;
  int end = 0;
  Statement* declaration = nullptr;
};

void find_lifetimes(Statements& statements, int& clock, std::vector<Lifetime>& lifetimes, std::vector<int>& touched) {
  for (Statement& statement : statements) {
    const int start = ++clock;
    if (statement.kind == Kind::Buffer) lifetimes[statement.touch.id] = {start, start, &statement};
    if (statement.kind == Kind::Touch && statement.touch.space == Touch::Space::Shared) {
      lifetimes[statement.touch.id].end = start;
      touched.push_back(statement.touch.id);
    }
    const size_t first_inner = touched.size();
    find_lifetimes(statement.body, clock, lifetimes, touched);
    find_lifetimes(statement.otherwise, clock, lifetimes, touched);
    for (size_t k = first_inner; k < touched.size() && statement.repeats(); ++k) {
      if (lifetimes[touched[k]].begin < start) lifetimes[touched[k]].end = clock;
    }
  }
}

}  // namespace

void allocate_shared(ThreadKernel& kernel) {
  std::vector<Lifetime> lifetimes(kernel.buffers.size());
  std::vector<int> touched;
  int clock = 0;
  find_lifetimes(kernel.body, clock, lifetimes, touched);

  // Reductions that each keep their own few bytes need not wait for each other's readers.
  const auto is_tiny = [](const SharedBuffer& buffer) { return buffer.bytes <= least_alignment; };
  if (kernel.buffers.size() <= most_kept_apart && std::all_of(kernel.buffers.begin(), kernel.buffers.end(), is_tiny)) {
    for (Lifetime& lifetime : lifetimes) lifetime.end = clock;
  }

  std::vector<int> live;  // In order of offset.
  for (int id = 0; id < std::ssize(kernel.buffers); ++id) {
    SharedBuffer& buffer = kernel.buffers[id];
    std::erase_if(live, [&](int other) { return lifetimes[other].end < lifetimes[id].begin; });
    const int64_t alignment = std::max(buffer.alignment, least_alignment);
    auto next = live.begin();
    for (; next != live.end() && buffer.offset + buffer.bytes > kernel.buffers[*next].offset; ++next) {
      buffer.offset =
          (kernel.buffers[*next].offset + kernel.buffers[*next].bytes + alignment - 1) / alignment * alignment;
    }
    live.insert(next, id);
    kernel.shared_bytes = std::max(kernel.shared_bytes, buffer.offset + buffer.bytes);
  }

  // The second team's copies follow everything else. Teams stage no boxes, so the least alignment will do.
  int64_t lowest = kernel.shared_bytes;
  for (int id = kernel.first_team_buffer; id < std::ssize(kernel.buffers); ++id)
    lowest = std::min(lowest, kernel.buffers[id].offset);
  const int64_t team_bytes =
      kernel.team ? (kernel.shared_bytes - lowest + least_alignment - 1) / least_alignment * least_alignment : 0;
  kernel.shared_bytes += team_bytes;
  for (int id = 0; id < std::ssize(kernel.buffers); ++id) {
    Code address = primitive("shared_memory", DType::U32) + integer(kernel.buffers[id].offset);
    if (kernel.team && id >= kernel.first_team_buffer) address = address + kernel.team * integer(team_bytes);
    Statement& declaration = *lifetimes[id].declaration;
    declaration = {.kind = Kind::Declare, .text = "const u32", .target = declaration.target, .value = address};
  }
}

}  // namespace tile::lower
