// Reading and writing .npy files, against bytes that are spelt out by hand.
#include "npy/npy.h"

#include <doctest/doctest.h>

#include "support/testing.h"
#include "tile/core/elements.h"

namespace tile::npy {
namespace {

using namespace std::string_literals;
using Values = std::vector<double>;

std::string file(const std::string& header, const std::string& data = "", char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header(const std::string& descr, const std::string& shape, const std::string& fortran = "False") {
  return "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

Values values(const std::string& bytes) {
  std::string problem;
  const std::optional<Array> array = parse(bytes, problem);
  REQUIRE_MESSAGE(array, problem);
  Values all(array->data.size() / byte_size(array->dtype, 1));
  for (int64_t at = 0; at < std::ssize(all); ++at)
    all[at] = load_element(array->dtype, array->data.data(), at).to_double();
  return all;
}

std::string refusal(const std::string& bytes) {
  std::string problem;
  CHECK_FALSE(parse(bytes, problem));
  return problem;
}

TEST_CASE("each version, byte order and kind of number is read") {
  for (const char version : {1, 2, 3})
    CHECK(values(file(header("'<i2'", "(2,)"), "\1\2\xff\xff", version)) == Values{513, -1});
  CHECK(values(file(header("'>i2'", "(1,)"), "\1\2")) == Values{258});
  CHECK(values(file(header("'>f4'", "(1,)"), "\x3f\xc0\0\0"s)) == Values{1.5});
  CHECK(values(file(header("'<f2'", "(1,)"), "\0\xc1"s)) == Values{-2.5});
  CHECK(values(file(header("'<f8'", "(1,)"), "\0\0\0\0\0\0\x08\x40"s)) == Values{3});
  CHECK(values(file(header("'<u8'", "(1,)"), "\0\0\0\0\0\0\0\x80"s)) == Values{0x1p63});
  CHECK(values(file(header("'|b1'", "(3,)"), "\0\1\7"s)) == Values{0, 1, 1});
  CHECK(values(file(R"({"shape":(1L,1L),"descr":"|u1","fortran_order":False})", "\xff")) == Values{255});
}

TEST_CASE("Fortran order, no axes and no elements are read") {
  CHECK(values(file(header("'|i1'", "(2, 3)", "True"), "\1\4\2\5\3\6")) == Values{1, 2, 3, 4, 5, 6});
  CHECK(values(file(header("'|i1'", "(2, 3, 2)", "True"), "\1\7\3\11\5\13\2\10\4\12\6\14")) ==
        Values{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  CHECK(values(file(header("'|i1'", "()"), "\7")) == Values{7});
  CHECK(values(file(header("'>f4'", "(3, 0)", "True"))).empty());
}

TEST_CASE("what cannot be read is refused with its cause") {
  const std::string whole = file(header("'<i4'", "(2,)"), "12345678");
  for (size_t size = 0; size < whole.size(); ++size) CHECK_CONTAINS(refusal(whole.substr(0, size)), "truncated");
  CHECK_CONTAINS(refusal("1,2,3\n4,5,6\n"), "not a .npy file");
  CHECK_CONTAINS(refusal("PK\3\4"), ".npz");
  CHECK_CONTAINS(refusal(file(header("'<i4'", "()"), "1234", 4)), "version 4");
  CHECK_CONTAINS(refusal(file(header("'|O'", "(1,)"))), "objects");
  CHECK_CONTAINS(refusal(file(header("'<c8'", "(1,)"))), "complex");
  CHECK_CONTAINS(refusal(file(header("[('a', '<i4')]", "(1,)"))), "structured");
  CHECK_CONTAINS(refusal(file(header("'<f8'", "(4294967296, 4294967296)"))), "too large");
  CHECK_CONTAINS(refusal(file(header("'<f8'", "(1000000000000,)"))), "truncated");
  CHECK_CONTAINS(refusal(file(header("'<f8'", "(-1,)"))), "extent");
  CHECK_CONTAINS(refusal(file("{'descr': '<f4'}")), "'shape'");
}

TEST_CASE("a saved file is laid out as NumPy's, with wider types for those that it lacks") {
  const std::string saved = serialize({DType::I16, {2}, {1, 0, 2, 0}});
  CHECK(saved ==
        file("{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }" + std::string(60, ' ') + "\n", "\1\0\2\0"s));
  CHECK(values(serialize({DType::I4, {1, 3}, {0xf1, 0x07}})) == Values{1, -1, 7});
  CHECK(values(serialize({DType::BF16, {}, {0xc0, 0x3f}})) == Values{1.5});
  CHECK_CONTAINS(serialize({DType::F8E4M3, {0, 2}, {}}), "'<f4'");
}

}  // namespace
}  // namespace tile::npy
