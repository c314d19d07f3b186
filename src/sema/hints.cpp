#include "sema/hints.h"

#include <algorithm>

#include "sema/builtins.h"
#include "sema/standard_library.h"
#include "support/suggest.h"

namespace tile::sema {
namespace {

struct Habit {
  std::string_view name;
  std::string_view spelling;
};

// clang-format off
constexpr Habit habits[] = {
    {"None", "none"}, {"True", "true"}, {"False", "false"}, {"newaxis", "none"}, {"INFINITY", "inf"}, {"NaN", "nan"},
    {"float16", "f16"}, {"half", "f16"}, {"bfloat16", "bf16"}, {"float32", "f32"}, {"float", "f32"},
    {"float64", "f64"}, {"double", "f64"}, {"float8e4nv", "f8e4m3"}, {"float8e5", "f8e5m2"}, {"int1", "bool"},
    {"int8", "i8"}, {"int16", "i16"}, {"int32", "i32"}, {"int", "i32"}, {"int64", "i64"}, {"uint8", "u8"},
    {"uint16", "u16"}, {"uint32", "u32"}, {"uint64", "u64"}, {"constexpr", "const"},
    {"range", "lo..hi"}, {"static_range", "for const i in lo..hi"}, {"len", "v.shape[0]"},
    {"to", "v as T"}, {"astype", "v as T"}, {"cast", "v as T"}, {"T", "trans(v)"}, {"transpose", "trans(v)"},
    {"ndim", "v.rank"}, {"expand_dims", "v[:, none]"}, {"unsqueeze", "v[:, none]"}, {"view", "reshape(v, [shape])"},
    {"ravel", "reshape(v, [-1])"}, {"broadcast_to", "broadcast(v, [shape])"}, {"concatenate", "cat(a, b, axis = 0)"},
    {"take_along_axis", "gather(v, index, axis = 0)"}, {"zeros_like", "zeros(v.shape, v.dtype)"},
    {"ones", "full([shape], 1, T)"}, {"matmul", "dot(a, b)"}, {"associative_scan", "scan(v, combine, axis = 0)"},
    {"next_power_of_2", "next_pow2(n)"}, {"umulhi", "mulhi(a, b)"}, {"clip", "clamp(x, lo, hi)"}, {"fabs", "abs(x)"},
    {"sqrt_rn", "sqrt(x)"}, {"fdiv", "a / b"}, {"div_rn", "a / b"}, {"device_print", "print(\"label\", v)"},
    {"static_print", "print(\"label\", v)"}, {"device_assert", "assert(c, \"why\")"},
    {"make_block_ptr", "t[rows, columns]"}, {"inline_asm_elementwise", "@ptx"}, {"blockIdx", "program_id(axis)"},
    {"gridDim", "num_programs(axis)"},
};
// clang-format on

constexpr std::string_view needless[] = {"debug_barrier", "multiple_of", "max_contiguous", "max_constancy",
                                         "__syncthreads"};
constexpr std::string_view packages[] = {"tl", "triton", "np", "numpy", "jnp", "torch", "math", "libdevice"};

std::string habit_hint(std::string_view name) {
  for (const Habit& habit : habits) {
    if (habit.name == name) return "write `" + std::string(habit.spelling) + "`";
  }
  if (std::count(std::begin(needless), std::end(needless), name) != 0)
    return "leave it out: the compiler works this out";
  const std::string module = library_module_of(name);
  return module.empty() ? "" : "add `import " + module + ";`";
}

}  // namespace

std::string hint_for_name(std::string_view name, const std::vector<std::string>& known) {
  const std::string habit = name == "T" ? "" : habit_hint(name);  // A lone `T` is a type that was not declared.
  return habit.empty() ? did_you_mean(name, known) : habit;
}

std::string hint_for_package(std::string_view package, std::string_view member) {
  if (std::count(std::begin(packages), std::end(packages), package) == 0) return {};
  const bool is_builtin = find_builtin(member) != nullptr || member == "inf" || member == "nan";
  const std::string habit = is_builtin ? "" : habit_hint(member);
  return habit.empty() ? "write `" + std::string(member) + "` without `" + std::string(package) + ".`" : habit;
}

std::vector<std::string> member_names() { return {"shape", "rank", "dtype", "start", "end", "id", "at"}; }

std::string hint_for_member(std::string_view member) {
  if (find_builtin(member) != nullptr) return "write `" + std::string(member) + "(v)`";
  return member == "T" ? habit_hint(member) : hint_for_name(member, member_names());
}

}  // namespace tile::sema
