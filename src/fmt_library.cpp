// Builds fmt's out-of-line half from its headers. Debian ships that only as a shared library, which a copied tilec
// would miss, and fmt's header-only mode would compile it again in every file.
#include <fmt/format-inl.h>

template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl<char>(locale_ref) -> char;
