// The ranges that `grid` and `for` share, and the blocks of indices that `tiles` gives.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "sema/builtins.h"
#include "sema/emitter.h"

namespace tile::sema {

/// `lo..hi step s`, or `tiles(lo, hi, s)`.
struct Range {
  Block lo;
  Block hi;
  Value step;  ///< An i64, constant for tiles.
  bool is_tiled = false;
  bool reverse = false;
};

Range counted_range(Emitter& e, const Value& lo, const Value& hi, const Value& step);
Range tiled_range(BuiltinCall& call);

int64_t tile_size(Emitter& e, const Value& value);

/// The operands of a `for` op that visits the range. Its parameter goes through `loop_position`.
std::vector<ir::ValueId> loop_bounds(Emitter& e, const Range& range);
Block loop_position(Emitter& e, const Range& range, ir::ValueId parameter);

/// Adds the range to the kernel's grid, and gives this program's position in it.
Block grid_position(Emitter& e, const Range& range);

/// Makes tiles, and remembers their bounds for `.start`, `.end` and `.id`.
class Tiles {
 public:
  struct Tile {
    Block start;
    Block hi;
    int64_t size = 1;
    std::optional<Block> lo;  ///< Of the range that it is one of.
    std::string_view name;    ///< Of its loop or grid variable.
  };

  explicit Tiles(Emitter& e) : e_(e) {}

  Block make(const Tile& tile);

  /// The variable of a loop or grid that is at `position` in the range.
  Block variable(const Range& range, const Block& position, std::string_view name);

  /// Gives nothing unless the value is a tile that has this member.
  std::optional<Value> member(const Value& value, std::string_view name);

  /// Tile variables are numbered from 1, as in `Extent::tile`.
  int count() const { return static_cast<int>(names_.size()); }
  std::string_view name(int number) const { return names_[number - 1]; }

 private:
  Emitter& e_;
  std::map<ir::ValueId, Tile> tiles_;
  std::vector<std::string_view> names_;
};

}  // namespace tile::sema
