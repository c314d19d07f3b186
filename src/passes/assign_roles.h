// Hands the loads of `dot` operands to a producer warp, which makes them with the copy engine, ahead of their use.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// What each of two thread blocks on one multiprocessor may have, after the 1 KiB that the system keeps for each.
inline int64_t half_of_shared_memory(const Target& target) { return (target.shared_bytes - 1024) / 2; }

inline constexpr int producer_registers = 40;

/// How the registers of a multiprocessor are divided, for each thread.
struct RoleRegisters {
  int threads = 0;  ///< In a thread block, with the producer's.
  int at_launch = 0;
  int consumer = 0;  ///< Once the producer has given up all but `producer_registers`.
};

RoleRegisters role_registers(const PassContext& context, int blocks_per_sm);

/// The stages to try first, if none are asked for. Needs: `insert_conversions`.
int default_stages(const ir::Kernel& kernel, const PassContext& context);

/// Needs: `insert_conversions`, and `context.knobs.stages`, with 0 for no roles. Ensures: each `stage` of a box is a
/// `received`, between a `receive` and a `free` in one region that no jump leaves. With any of those, the stores that
/// would have changed layout go by an outbox where they can.
void assign_roles(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
