#include "tile/emulator/warpgroup.h"

#include <algorithm>
#include <cstring>

#include "tile/emulator/fault.h"
#include "tile/emulator/tensor_core.h"

namespace tile::emulator {
namespace {

constexpr u32 in_flight = 0x7fa5a5a5;
constexpr int operand_words = 4;
constexpr u64 descriptor_fields = 0xc000'3fff'3fff'3fff;

/// Where word `word` of a thread's fragment is in a matrix with rows of `width` words. Each thread has runs of `run`.
size_t place_in_matrix(int thread, int word, int run, int width) {
  const int row = thread / warp_size * 16 + thread % warp_size / 4 + word / run % 2 * 8;
  return static_cast<size_t>(row) * width + static_cast<size_t>(word / (2 * run) * 4 + thread % 4) * run + word % run;
}

}  // namespace

void Warpgroup::start_block() {
  agent_ = 0;
  open_group_ = 1;
  fenced_sums_ = fenced_operands_ = false;
}

void Warpgroup::end_block() const {
  if (held_.empty()) return;
  fault("has ended without `commit_products` and `wait_products` for the product on line ", held_.front().line);
}

Warpgroup::Held& Warpgroup::hold_sums(const Parts& parts) {
  const int words = parts[0]->n / 2;
  const auto* first = static_cast<const u8*>(parts[0]->sums);
  for (Held& held : held_) {
    if (first + sizeof(u32) * words <= held.places[0] || held.places[0] + sizeof(u32) * held.words <= first) continue;
    if (held.is_sums && held.places[0] == first && held.words == words) return held;
    fault("starts a product on registers that the different product on line ", held.line, " still has");
  }
  if (!fenced_sums_) fault("starts a product with no `fence_products` since its sums were last free");
  Held& held = held_.emplace_back(Held{true, words, 0, 0, {}, std::vector<u32>(size_t{group_size} * words)});
  for (int thread = 0; thread < group_size; ++thread) {
    u8* place = held.places[thread] = static_cast<u8*>(parts[thread]->sums);
    for (int word = 0; word < words; ++word, place += sizeof(u32)) {
      std::memcpy(&held.values[place_in_matrix(thread, word, 2, 2 * words)], place, sizeof(u32));
      std::memcpy(place, &in_flight, sizeof(u32));
    }
  }
  return held;
}

void Warpgroup::hold_operand(const Parts& parts, u8* rows, Line line) {
  if (!fenced_operands_)
    fault("starts a product with no `fence_products` since its operand's registers were last free");
  Held& held = held_.emplace_back(
      Held{false, operand_words, open_group_, line, {}, std::vector<u32>(size_t{group_size} * operand_words)});
  for (int thread = 0; thread < group_size; ++thread) {
    const u8* place = held.places[thread] = static_cast<u8*>(const_cast<void*>(parts[thread]->a_words));
    for (int word = 0; word < operand_words; ++word, place += sizeof(u32)) {
      std::memcpy(&held.values[place_in_matrix(thread, word, 1, 2 * operand_words)], place, sizeof(u32));
    }
  }
  std::memcpy(rows, held.values.data(), held.values.size() * sizeof(u32));
}

void Warpgroup::give_back(Held& held) {
  for (int thread = 0; thread < group_size; ++thread) {
    u8* place = held.places[thread];
    for (int word = 0; word < held.words; ++word, place += sizeof(u32)) {
      const u32 value = held.values[place_in_matrix(thread, word, held.is_sums ? 2 : 1, 2 * held.words)];
      if (std::memcmp(place, held.is_sums ? &in_flight : &value, sizeof(u32)) != 0) {
        fault("finds that ", held.is_sums ? "the sums" : "the operand's registers", " of the product on line ",
              held.line, " were changed before `wait_products`, by thread ", thread, " of the warpgroup");
      }
      if (held.is_sums) std::memcpy(place, &value, sizeof(u32));
    }
  }
}

/// Gives `count` rows of the 32 bytes along K.
void Warpgroup::read_operand(u64 descriptor, int count, bool transposed, u8* rows, const AsyncAccess& access) {
  if ((descriptor & ~descriptor_fields) != 0) {
    fault("has a bad descriptor: its address is misaligned or out of range, or a field has overflowed");
  }
  const auto field = [descriptor](int bit) { return static_cast<u32>(descriptor >> bit & 0x3fff) * 16; };
  const u32 start = field(0);
  const u32 leading = field(16);
  const u32 stride = field(32);
  const u32 swizzle = descriptor >> 62 == 0 ? 0 : 256 >> (descriptor >> 62);
  const u32 contiguous = transposed ? 2 * count : group_row_bytes;
  if (swizzle != 0) {
    const u32 pattern = 8 * swizzle;
    if (start % pattern + std::min(contiguous, swizzle) > swizzle ||
        ((transposed || count > 8) && stride % pattern != 0) || (contiguous > swizzle && leading % pattern != 0)) {
      fault("has a bad descriptor: a start of ", start, " with offsets of ", leading, " and ", stride,
            " is misaligned for a swizzle of ", swizzle, " bytes");
    }
  }
  // Rows of `width` bytes come in eights. `across` leads to the next part of the same rows, and `down` to the next
  // eight.
  const u32 width = std::max(swizzle, 16U);
  const u32 across = transposed && swizzle == 0 ? stride : leading;
  const u32 down = transposed && swizzle == 0 ? leading : stride;
  const u32 run = std::min(width, contiguous);
  for (u32 row = 0; row < static_cast<u32>(transposed ? 16 : count); ++row) {
    for (u32 byte = 0; byte < contiguous; byte += run) {
      const u32 address = shared_base + start + row / 8 * down + row % 8 * width + byte / width * across;
      u8 part[128];
      shared_.move_async(Use::Read, transposed ? part : &rows[row * group_row_bytes + byte], address,
                         static_cast<int>(run), static_cast<int>(swizzle), access);
      for (u32 at = 0; transposed && at < run; at += 2) {
        std::memcpy(&rows[(byte + at) / 2 * group_row_bytes + 2 * row], &part[at], 2);
      }
    }
  }
}

void Warpgroup::multiply(const Parts& parts, Line line) {
  const GroupProduct& product = *parts[0];
  for (const GroupProduct* part : parts) {
    if (part->a == product.a && part->b == product.b && part->accumulate == product.accumulate) continue;
    fault("starts a product whose descriptors or `accumulate` differ between the threads of the warpgroup");
  }
  if (agent_ == 0) agent_ = ordering_.add_agent(Agent::Products);
  const AsyncAccess access = {agent_, open_group_, lanes_of(first_warp_), group_size / warp_size, line};
  u8 a[group_rows * group_row_bytes];
  u8 b[max_group_columns * group_row_bytes];
  if (product.a_words != nullptr) {
    hold_operand(parts, a, line);
  } else {
    read_operand(product.a, group_rows, product.transpose_a, a, access);
  }
  read_operand(product.b, product.n, product.transpose_b, b, access);
  Held& sums = hold_sums(parts);
  sums.group = open_group_;
  sums.line = line;
  if (!product.accumulate) std::fill(sums.values.begin(), sums.values.end(), 0);
  multiply_rows(product.operands, a, b, product.n, sums.values.data());
}

void Warpgroup::commit() {
  ++open_group_;
  fenced_operands_ = false;
}

void Warpgroup::wait(int pending) {
  if (agent_ == 0 || open_group_ <= static_cast<u32>(pending)) return;
  const u32 first_pending = open_group_ - pending;
  const auto done =
      std::stable_partition(held_.begin(), held_.end(), [&](const Held& held) { return held.group >= first_pending; });
  if (done != held_.end()) fenced_sums_ = fenced_operands_ = false;
  std::for_each(done, held_.end(), give_back);
  held_.erase(done, held_.end());
  for (int warp = first_warp_; warp < first_warp_ + group_size / warp_size; ++warp) {
    ordering_.finish(agent_, first_pending, lanes_of(warp));
  }
}

}  // namespace tile::emulator
