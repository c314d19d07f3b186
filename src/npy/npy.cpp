// Reads and writes NumPy's .npy format, in memory.
#include "npy/npy.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "npy/header.h"
#include "tile/core/elements.h"
#include "tile/core/signature.h"

namespace tile::npy {
namespace {

static_assert(std::endian::native == std::endian::little, "so is every GPU, and the host shares memory with one");

constexpr std::string_view magic = "\x93NUMPY";

/// The type that holds `dtype`'s values in a file.
DType saved_as(DType dtype) {
  if (dtype == DType::I4) return DType::I8;
  if (dtype == DType::U4) return DType::U8;
  return is_storage(dtype) || dtype == DType::BF16 ? DType::F32 : dtype;
}

/// NumPy's name for a type, less the byte order: "f4".
std::string type_code(DType dtype) {
  const char family = dtype == DType::Bool ? 'b' : name_of(dtype).front();
  return family + std::to_string(bit_width(dtype) / 8);
}

std::string_view describe_foreign(std::string_view code) {
  switch (code.empty() ? ' ' : code.front()) {
    case 'O': return "Python objects";
    case 'c': return "complex numbers";
    case 'S':
    case 'U': return "strings";
    case 'M':
    case 'm': return "dates or times";
    case 'V': return "raw bytes (convert bfloat16 or 8-bit floats to float32 before saving)";
    default: return "elements of an unknown type";
  }
}

DType element_type(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const DTypeInfo& row : all_dtypes) {
    if (saved_as(row.dtype) == row.dtype && type_code(row.dtype) == code) return row.dtype;
  }
  throw Refusal(fmt::format("it holds {}, as '{}'; only bools, integers and floats of up to 64 bits can be read",
                            describe_foreign(code), descr));
}

/// Removes the first `count` bytes of `rest`, which hold `what`.
std::string_view take(std::string_view& rest, size_t count, std::string_view what) {
  if (count > rest.size()) {
    throw Refusal(fmt::format("it is truncated: {} of the {} bytes of its {} are there", rest.size(), count, what));
  }
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

Header take_header(std::string_view& rest) {
  if (rest.starts_with("PK\3\4")) throw Refusal("it is a zip archive, such as an .npz; save one array with numpy.save");
  if (!magic.starts_with(rest.substr(0, magic.size()))) throw Refusal("it is not a .npy file");
  const std::string_view version = take(rest, magic.size() + 2, "signature").substr(magic.size());
  const int major = static_cast<uint8_t>(version[0]);
  if (major < 1 || major > 3) throw Refusal(fmt::format("it has format version {}, and 1 to 3 can be read", major));
  const DType length_type = major == 1 ? DType::U16 : DType::U32;
  const std::string_view length = take(rest, byte_size(length_type, 1), "header's length");
  return parse_header(take(rest, load_element(length_type, length.data(), 0).bits, "header"));
}

/// Bounds the other extents of an empty array too, since strides are their products.
int64_t element_count(const std::vector<int64_t>& shape) {
  int64_t product = 1;
  for (const int64_t extent : shape) {
    if (extent > max_extent / product) throw Refusal("its shape is too large: more than 2^48 elements");
    product *= std::max<int64_t>(extent, 1);
  }
  return std::count(shape.begin(), shape.end(), 0) == 0 ? product : 0;
}

/// Where the element with row-major number `index` lies in column-major order.
int64_t column_major(int64_t index, const std::vector<int64_t>& shape) {
  int64_t position = 0;
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    position = position * *extent + index % *extent;
    index /= *extent;
  }
  return position;
}

Array read(std::string_view rest) {
  const Header header = take_header(rest);
  Array array{element_type(header.descr), header.shape};
  const int64_t count = element_count(array.shape);
  const int64_t width = byte_size(array.dtype, 1);
  const std::string_view data = take(rest, count * width, "data");
  array.data.assign(data.begin(), data.end());

  const bool big_endian = header.descr.starts_with('>');
  if (big_endian || header.fortran_order) {
    for (int64_t index = 0; index < count; ++index) {
      const char* from = data.data() + (header.fortran_order ? column_major(index, array.shape) : index) * width;
      uint8_t* to = array.data.data() + index * width;
      big_endian ? std::reverse_copy(from, from + width, to) : std::copy(from, from + width, to);
    }
  }
  if (array.dtype == DType::Bool) {
    for (uint8_t& byte : array.data) byte = static_cast<uint8_t>(byte != 0);
  }
  return array;
}

std::string file_start(DType dtype, const std::vector<int64_t>& shape) {
  std::string extents;
  for (const int64_t extent : shape) extents += (extents.empty() ? "" : ", ") + std::to_string(extent);
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", bit_width(dtype) == 8 ? '|' : '<',
                  type_code(dtype), extents, shape.size() == 1 ? "," : "");
  std::string start = std::string(magic) + std::string{1, 0, 0, 0};  // Version 1.0, and room for the length.
  constexpr size_t data_alignment = 64;
  header.append(data_alignment - 1 - (start.size() + header.size()) % data_alignment, ' ').push_back('\n');
  store_element(Scalar::from_unsigned(DType::U16, header.size()), &start[start.size() - 2], 0);
  return start + header;
}

}  // namespace

std::optional<Array> parse(std::string_view file, std::string& problem) {
  try {
    return read(file);
  } catch (const Refusal& refusal) {
    problem = refusal.what();
    return std::nullopt;
  }
}

std::string serialize(const Array& array) {
  const DType dtype = saved_as(array.dtype);
  const int64_t count = std::accumulate(array.shape.begin(), array.shape.end(), int64_t{1}, std::multiplies());
  std::string file = file_start(dtype, array.shape);
  const size_t start = file.size();
  file.resize(start + byte_size(dtype, count));
  for (int64_t index = 0; index < count; ++index) {
    store_element(load_element(array.dtype, array.data.data(), index).cast(dtype), &file[start], index);
  }
  return file;
}

}  // namespace tile::npy
