#include "lower/names.h"

#include <algorithm>
#include <cctype>

#include "tile/core/dtype.h"

namespace tile {
namespace {

constexpr std::string_view reserved_words =
    // C++ and its extensions.
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl"
    " concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default"
    " delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long"
    " main mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq defined"
    // CUDA's variables, and the namespaces that generated code names.
    " threadIdx blockIdx blockDim gridDim warpSize dev std tile"
    // Macros of compilers and C libraries that are not in capitals.
    " assert assert_perror errno stdin stdout stderr linux unix i386 offsetof alloca setjmp math_errhandling major "
    "minor"
    " makedev strdupa strndupa issubnormal isascii toascii va_arg va_copy va_end va_start near far small interface"
    " htobe16 htobe32 htobe64 htole16 htole32 htole64 be16toh be32toh be64toh le16toh le32toh le64toh ";

constexpr std::string_view macro_prefixes[] = {"cuda", "CUDA", "M_", "L_", "P_", "PRI", "SCN", "sched_", "pthread_"};

bool starts_with_macro_prefix(std::string_view name) {
  const auto matches = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return std::any_of(std::begin(macro_prefixes), std::end(macro_prefixes), matches);
}

/// System headers define thousands of macros in capitals, but none of one or two letters.
bool looks_like_macro(std::string_view name) {
  const auto is_lower = [](unsigned char c) { return std::islower(c) != 0; };
  return (name.size() > 2 && std::none_of(name.begin(), name.end(), is_lower)) || starts_with_macro_prefix(name);
}

}  // namespace

std::string cpp_name(std::string_view name) {
  std::string result(name);
  // The implementation owns names that start with an underscore, and some of those end with one too.
  if (name.starts_with('_')) return "u" + result + "_";
  const bool is_reserved = reserved_words.find(" " + result + " ") != std::string_view::npos;
  // A name that already ends in an underscore must not meet one that gets its underscore here.
  if (name.ends_with('_')) return result + "0_";
  if (is_reserved || parse_dtype(name) || looks_like_macro(name)) result += '_';
  return result;
}

std::string NameScopes::fresh(const std::string& wish) {
  std::string name = wish;
  if (visible_.contains(name)) {
    int& number = last_number_[wish];
    const bool ends_in_digit = std::isdigit(static_cast<unsigned char>(wish.back())) != 0;
    // Counting on from the last number keeps long kernels linear; short ones reuse the numbers that are free again.
    if (number < 16) number = 1;
    do {
      name = wish + (ends_in_digit || wish.size() == 1 ? "_" : "") + std::to_string(++number);
    } while (visible_.contains(name));
  }
  visible_.insert(name);
  ever_.insert(name);
  if (!scopes_.empty()) scopes_.back().push_back(name);
  return name;
}

std::string NameScopes::fresh_outermost(const std::string& wish) {
  std::string name = wish;
  for (int number = 2; ever_.contains(name); ++number) name = wish + "_" + std::to_string(number);
  visible_.insert(name);
  ever_.insert(name);
  return name;
}

void NameScopes::close() {
  for (const std::string& name : scopes_.back()) visible_.erase(name);
  scopes_.pop_back();
}

}  // namespace tile
