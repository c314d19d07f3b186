// Parses the Python dictionary at the start of a .npy file.
#include "npy/header.h"

#include <algorithm>
#include <charconv>
#include <optional>

namespace tile::npy {
namespace {

constexpr size_t max_axes = 64;  // NumPy's own limit.
constexpr size_t max_word = 64;

[[noreturn]] void damaged(const std::string& detail) { throw Refusal("its header is damaged: " + detail); }

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header dictionary() {
    std::optional<std::string> descr;
    std::optional<bool> fortran_order;
    std::optional<std::vector<int64_t>> shape;
    list("{", "}", [&] {
      const std::string key = quoted();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw Refusal("it is a structured array; save each field as an array of its own");
        descr = quoted();
      } else if (key == "fortran_order") {
        fortran_order = truth();
      } else if (key == "shape") {
        shape = extents();
      } else {
        damaged("it has the unknown key '" + key + "'");
      }
    });
    if (!descr || !fortran_order || !shape) damaged("it needs 'descr', 'fortran_order' and 'shape'");
    skip_space();
    if (!rest_.empty()) damaged("text follows the closing }");
    return {*descr, *fortran_order, *shape};
  }

 private:
  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged("expected " + std::string(token));
  }

  template <class Item>
  void list(std::string_view open, std::string_view close, Item item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string quoted() {
    const bool is_double = accept("\"");
    if (!is_double) expect("'");
    const size_t length = rest_.find(is_double ? '"' : '\'');
    const std::string_view word = rest_.substr(0, length);
    if (length > max_word || !std::all_of(word.begin(), word.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
      damaged("expected a short ASCII string");
    }
    rest_.remove_prefix(length + 1);
    return std::string(word);
  }

  bool truth() {
    if (accept("True")) return true;
    if (!accept("False")) damaged("expected True or False");
    return false;
  }

  std::vector<int64_t> extents() {
    std::vector<int64_t> shape;
    list("(", ")", [&] {
      int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || extent < 0) damaged("an extent is not a whole number from 0 to 2^63 - 1");
      if (shape.size() == max_axes) damaged("it has more than " + std::to_string(max_axes) + " axes");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 marked its long integers.
      shape.push_back(extent);
    });
    return shape;
  }

  std::string_view rest_;
};

}  // namespace

Header parse_header(std::string_view text) { return HeaderParser(text).dictionary(); }

}  // namespace tile::npy
