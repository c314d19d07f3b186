// Fuses the calls of each pipeline, from block IR to block IR. A fused kernel is an ordinary one to all that follows.
//
//   matmul(x, w, h);       =>   matmul_gelu(x, w, y);     It has the grid and candidates of `matmul`,
//   gelu(h, y);                                           and `h` is never allocated.
#pragma once

#include <map>
#include <memory>

#include "fuse/apart.h"
#include "fuse/record.h"
#include "sema/program.h"

namespace tile::fuse {

struct Fused {
  std::shared_ptr<const sema::Program> program;
  std::map<const sema::Instance*, Record> records;    ///< For each instance of an entry that is a pipeline.
  std::map<int, std::shared_ptr<const Apart>> apart;  ///< By a candidate's recipe.
};

/// Gives a program with the same entries and the same results. With no pipeline, that is `program` itself. A temp that
/// survives in a `@fused` pipeline is an error.
Fused fuse(const std::shared_ptr<const sema::Program>& program, Diagnostics& diagnostics);

}  // namespace tile::fuse
