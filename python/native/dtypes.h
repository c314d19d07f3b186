// What DLPack and the array libraries call each element type.
#pragma once

#include <nanobind/ndarray.h>

#include <string_view>

#include "tile/core/dtype.h"

namespace tile::python {

using DTypeCode = nanobind::dlpack::dtype_code;

struct ForeignDType {
  DType dtype;
  DTypeCode code;
  std::string_view name;
};

inline constexpr ForeignDType foreign_dtypes[] = {
    {DType::F16, DTypeCode::Float, "float16"},
    {DType::F32, DTypeCode::Float, "float32"},
    {DType::F64, DTypeCode::Float, "float64"},
    {DType::BF16, DTypeCode::Bfloat, "bfloat16"},
    {DType::F8E4M3, DTypeCode::Float8_E4M3FN, "float8_e4m3fn"},
    {DType::F8E5M2, DTypeCode::Float8_E5M2, "float8_e5m2"},
    {DType::I8, DTypeCode::Int, "int8"},
    {DType::I16, DTypeCode::Int, "int16"},
    {DType::I32, DTypeCode::Int, "int32"},
    {DType::I64, DTypeCode::Int, "int64"},
    {DType::U8, DTypeCode::UInt, "uint8"},
    {DType::U16, DTypeCode::UInt, "uint16"},
    {DType::U32, DTypeCode::UInt, "uint32"},
    {DType::U64, DTypeCode::UInt, "uint64"},
    {DType::Bool, DTypeCode::Bool, "bool"},
};

}  // namespace tile::python
