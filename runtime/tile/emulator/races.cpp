#include "tile/emulator/races.h"

#include "tile/emulator/fault.h"

namespace tile::emulator {
namespace {

constexpr int several_warps = lanes_of(max_threads / warp_size);
constexpr u32 end_of_time = (1U << 30) - 1;

int warp_of(int who) { return who < max_threads ? who / warp_size : who - max_threads; }
bool is(Mark mark, Use use) { return static_cast<Use>(mark.use) == use; }

}  // namespace

const char* verb_of(Use use) {
  static constexpr const char* verbs[] = {"reads", "writes", "atomically updates", "starts a copy to"};
  return verbs[static_cast<int>(use)];
}

std::string name_of_users(int who) {
  if (who == several_warps) return "several warps";
  return who < max_threads ? concat("thread ", who) : concat("warp ", warp_of(who));
}

std::string RaceDetector::explain(const Mark& earlier) {
  const std::string users = name_of_users(earlier.who);
  const int line = earlier.line;
  if (is(earlier, Use::Copy)) {
    return concat(", where the copy that ", users, " started on line ", line, " has not been waited for: a race");
  }
  const char* verb = is(earlier, Use::Read) ? " read" : is(earlier, Use::Write) ? " wrote" : " atomically updated";
  return concat(", which ", users, verb, " on line ", line, " with no barrier between: a race");
}

void RaceDetector::start_block() { *this = {}; }
void RaceDetector::pass_barrier() { last_barrier_ = tick(); }
void RaceDetector::pass_warp_barrier(int warp) { last_warp_barrier_[warp] = tick(); }

u32 RaceDetector::tick() {
  if (now_ == end_of_time) fault("has passed ", end_of_time, " barriers, and does not seem to end");
  return ++now_;
}

inline Mark RaceDetector::mark(Access access) const {
  return {now_, static_cast<u64>(access.who), static_cast<u64>(access.use), static_cast<u64>(access.line)};
}

inline bool RaceDetector::is_ordered(Mark earlier, int who) const {
  if (is(earlier, Use::Copy)) return false;
  if (earlier.time < last_barrier_ || (static_cast<int>(earlier.who) == who && who < max_threads)) return true;
  return warp_of(earlier.who) == warp_of(who) && earlier.time < last_warp_barrier_[warp_of(who)];
}

inline Mark RaceDetector::join(Mark earlier, Mark latest) const {
  if (is_ordered(earlier, latest.who)) return latest;
  latest.who = warp_of(earlier.who) == warp_of(latest.who) ? lanes_of(warp_of(latest.who)) : several_warps;
  return latest;
}

const Mark* RaceDetector::read(ByteHistory* bytes, int count, Access access) const {
  const Mark latest = mark(access);
  for (ByteHistory* byte = bytes; byte < bytes + count; ++byte) {
    if (!is_ordered(byte->writer, access.who)) return &byte->writer;
    byte->others = join(byte->others, latest);
  }
  return nullptr;
}

const Mark* RaceDetector::update_atomically(ByteHistory* bytes, int count, Access access) const {
  const Mark latest = mark(access);
  for (ByteHistory* byte = bytes; byte < bytes + count; ++byte) {
    if (!is(byte->writer, Use::Atomic) && !is_ordered(byte->writer, access.who)) return &byte->writer;
    if (!is_ordered(byte->others, access.who)) return &byte->others;
    byte->writer = join(byte->writer, latest);
  }
  return nullptr;
}

const Mark* RaceDetector::write(ByteHistory* bytes, int count, Access access, const u8* before, const u8* after) const {
  const Mark latest = mark(access);
  for (int i = 0; i < count; ++i) {
    ByteHistory& byte = bytes[i];
    // A value that was there before the last barrier is the same only by luck, and excuses nothing.
    if (before[i] == after[i] && byte.writer.time >= last_barrier_ && !is(byte.writer, Use::Atomic)) {
      Mark twin = byte.writer;
      twin.use = static_cast<u64>(Use::Write);
      twin.time = now_;
      if (!is_ordered(byte.writer, access.who)) byte.others = join(byte.others, twin);
    } else if (!is_ordered(byte.writer, access.who)) {
      return &byte.writer;
    } else if (!is_ordered(byte.others, access.who)) {
      return &byte.others;
    }
    byte.writer = latest;
  }
  return nullptr;
}

void RaceDetector::land_copy(ByteHistory* bytes, int count, int thread) const {
  for (ByteHistory* byte = bytes; byte < bytes + count; ++byte) {
    byte->writer = mark({thread, Use::Write, static_cast<Line>(byte->writer.line)});
  }
}

}  // namespace tile::emulator
