// Evaluates an elementwise kernel at another kernel's indices, whatever their shape.
//
//   grid r in 0..M, c in tiles(N, 1024);   with r = m[:, none]    y[m, n] = relu(h[m, n] + bias[none, n]);
//   y[r, c] = relu(h[r, c] + bias[c]);     and  c = n[none, :]
#pragma once

#include <vector>

#include "fuse/tiling.h"

namespace tile::fuse {

/// What stands for one of a kernel's lines.
struct Binding {
  Line line;
  ir::ValueId value;
};

/// Appends the whole kernel. The values stretch to one shape, and each is absent wherever it is outside its line.
void lift(const Survey& guest, const Tiling& tiling, const std::vector<Binding>& bindings, ir::Builder& out);

/// As `lift`, but stores nothing, and gives what the kernel would store to `slot`.
ir::ValueId evaluate(const Survey& guest, const Tiling& tiling, const std::vector<Binding>& bindings, int slot,
                     ir::Builder& out);

}  // namespace tile::fuse
