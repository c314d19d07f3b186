// The frame of a pass that builds a new kernel from an old one, op by op.
#pragma once

#include "passes/folder.h"

namespace tile::passes {

class Rewriter {
 public:
  using Values = Folder::Values;

  Rewriter(const ir::Kernel& old, const PassContext& context, bool has_presence);
  Rewriter(const ir::Kernel& old, const PassContext& context) : Rewriter(old, context, context.has_presence) {}
  virtual ~Rewriter() = default;

  ir::Kernel run();

 protected:
  /// Builds what stands for one old op, and calls `replace` for each of its results.
  virtual void rewrite(const ir::Op& op) { copy(op, operands_of(op)); }

  /// The type that an old value has in the new kernel.
  virtual ir::Type new_type(ir::ValueId old) const { return old_.type(old); }

  /// Builds `op` again, regions and all, from new operands.
  void copy(const ir::Op& op, const Values& operands);
  ir::Region copy_region(const ir::Region& region);
  void rewrite_ops(const ir::Region& region);

  ir::ValueId mapped(ir::ValueId old) const { return mapping_[old]; }
  Values operands_of(const ir::Op& op) const;
  void replace(ir::ValueId old, ir::ValueId value);

  const ir::Kernel& old_;
  ir::Kernel new_;
  Folder out_;

 private:
  IdMap<ir::ValueId, ir::ValueId> mapping_;
};

}  // namespace tile::passes
