// The limits that sema enforces. Past one of them, an error names it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tile::sema {

inline constexpr size_t max_axes = 4;  ///< Of a block, and of a grid.
inline constexpr int64_t max_lanes = int64_t{1} << 20;
inline constexpr size_t max_candidates = 4096;
inline constexpr size_t max_operations = 1'000'000;

/// Expressions and statements visited. Work on constants makes no operations, but must end too.
inline constexpr size_t max_steps = 5 * max_operations;
inline constexpr size_t steps_of_a_call = 4;  ///< Besides those of its arguments and its body.

/// Expressions and blocks open at once, counted through inlined calls. It bounds the C++ stack, and the IR's depth.
inline constexpr int max_depth = 1024;

inline constexpr size_t max_host_terms = 1024;  ///< In one expression that a launch evaluates.
inline constexpr size_t max_pipeline_calls = 4096;
inline constexpr size_t max_pipeline_depth = 64;
inline constexpr size_t max_suggestions = 500;  ///< Names of one kind that "did you mean" looks through.
inline constexpr int max_failures = 200;        ///< Statements with errors, after which a kernel is abandoned.

}  // namespace tile::sema
