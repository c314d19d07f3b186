#include "lower/grid.h"

namespace tile::lower {
namespace {

constexpr int rows_in_band = 8;
constexpr int rows_dealt_together = 32;  // With fewer, some thread blocks are dealt mostly long programs.

/// Divides as unsigned, which is much the cheaper, since nothing here is negative.
Code divided(const char* op, const Code& a, const Code& b) {
  const DType dtype = a.dtype() == DType::I32 ? DType::U32 : DType::U64;
  return as(binary(op, as(a, dtype), as(b, dtype)), a.dtype());
}

/// A program's place when the grid is walked down a band of rows, a column at a time. The last band may be shorter.
struct InBand {
  Code top;
  Code row;
  Code column;
};

InBand place_in_band(Writer& out, const Code& flat, const Code& rows, const Code& columns, int band_rows) {
  const Code band = integer(band_rows, flat.dtype());
  const Code top = out.constant("band_top", divided("/", divided("/", flat, band), columns) * band);
  const Code height = out.constant("band_height", primitive("minimum", flat.dtype(), {rows - top, band}));
  const Code inside = out.constant("in_band", flat - top * columns);
  return {top, top + divided("%", inside, height), divided("/", inside, height)};
}

void split_banded(Lowering& lowering, const Code& flat) {
  const passes::GridOrder& order = lowering.schedule.grid;
  lowering.out.comment("Programs that run together share rows and columns in the L2 cache.");
  const InBand place = place_in_band(lowering.out, flat, lowering.interface.programs(order.row_axis),
                                     lowering.interface.programs(order.column_axis), rows_in_band);
  lowering.program_ids[order.row_axis] = place.row;
  lowering.program_ids[order.column_axis] = place.column;
}

/// For thread blocks that each take many programs of different lengths. The lengths rise through one band and fall
/// through the next, and the last ends with the shortest. Gives the program's number over the other axes.
Code split_by_length(Lowering& lowering, const Code& flat) {
  Writer& out = lowering.out;
  const int axis = lowering.schedule.grid.uneven_axis;
  const Code columns = lowering.interface.programs(axis);
  Code rows = integer(1);
  for (int other = 0; other < std::ssize(lowering.kernel.grid); ++other) {
    if (other != axis) rows = rows * lowering.interface.programs(other);
  }
  out.comment("Long and short programs are dealt out evenly.");
  const InBand place = place_in_band(out, flat, rows, columns, rows_dealt_together);
  const Code column = out.constant("column", place.column);
  const Code rises = binary("!=", binary("&", rows - place.top - integer(1), integer(rows_dealt_together)), integer(0));
  lowering.program_ids[axis] = select(rises, columns - integer(1) - column, column);
  return out.constant("row", place.row);
}

}  // namespace

Code program_count(Lowering& lowering) {
  Code count = integer(1);
  for (int axis = 0; axis < std::ssize(lowering.kernel.grid); ++axis) count = count * lowering.interface.programs(axis);
  return count;
}

void lower_grid(Lowering& lowering, const Code& block) {
  Writer& out = lowering.out;
  const passes::GridOrder& order = lowering.schedule.grid;
  Code rest = block;
  if (!lowering.context.assumptions.narrow) rest = lowering.interface.first_program() + rest;
  rest = lowering.program = out.let("program", rest);

  // Takes the fastest remaining digit off `rest`. The last one needs no division.
  int axes_left = static_cast<int>(lowering.kernel.grid.size());
  const auto next_digit = [&](const Code& count, int axes) {
    if ((axes_left -= axes) == 0) return rest;
    Code digit = divided("%", rest, count);
    rest = out.constant("outer", divided("/", rest, count));
    return digit;
  };
  lowering.program_ids.assign(lowering.kernel.grid.size(), {});
  if (order.uneven_axis >= 0 && lowering.schedule.roles.is_persistent) {
    rest = split_by_length(lowering, rest);
    --axes_left;
  } else if (order.row_axis >= 0) {
    const Code plane = lowering.interface.programs(order.row_axis) * lowering.interface.programs(order.column_axis);
    split_banded(lowering, out.let("in_plane", next_digit(plane, 2)));
  }
  for (int axis = static_cast<int>(lowering.program_ids.size()) - 1; axis >= 0; --axis) {
    Code& id = lowering.program_ids[axis];
    const Code count = lowering.interface.programs(axis);
    if (!id) id = next_digit(count, 1);
    if (axis == order.uneven_axis && order.is_reversed) id = count - integer(1) - id;
    id = out.let("program" + std::to_string(axis), id);
  }
}

}  // namespace tile::lower
