// Spells plans as a table that a person can read, and reads it back. Generated code carries its plans in this form,
// which costs a C++ compiler nothing.
//
//   tile-plan 1
//   plan sm_75
//   kernel add_sm75_0
//   instance add ""
//     names [x, out] dims [N]
//     param x tensor f32 [N]
//     param out tensor f32 [N] mut
//     variant "BLOCK=1024"
//       guard address(x) % 16 == 0
//       launch add_sm75_0 threads 128 shared 0 grid [cdiv(N, 1024)]
//         with [pointer(x), pointer(out), i32(N)]
//   entry add selectors [] instances [0]
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tile/core/plan.h"

namespace tile::plan {

/// On the first line. It rises when an older runtime could misread the table.
inline constexpr int format_version = 1;

/// The result is ASCII.
std::string to_text(const std::vector<Plan>& plans);

Status from_text(std::string_view text, std::vector<Plan>& plans);

/// `expr` in the table's notation, with the names of `signature`.
std::string to_text(const Expr& expr, const Signature& signature);

}  // namespace tile::plan
