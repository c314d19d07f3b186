// Declares `tilec._native` to Python. Its types are in tilec/_native.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "native/errors.h"
#include "native/kernel.h"
#include "support/check.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace tile::python {
namespace {

/// A diagnostic quotes the source, which may not be valid UTF-8.
void set_exception(const char* python_class, std::string_view message) {
  if (message.ends_with('\n')) message.remove_suffix(1);
  const nb::object type = nb::module_::import_("tilec.errors").attr(python_class);
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "replace"));
  PyErr_SetObject(type.ptr(), text.ptr());
}

void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    set_exception(error.python_class, error.what());
  } catch (const InternalError& error) {
    set_exception("InternalError", error.what());
  }
}

nb::list load(const nb::bytes& path, const std::optional<std::string>& text, std::vector<std::string> import_paths,
              std::optional<std::string> arch, bool tune, bool interpret, bool debug, bool fuse) {
  const std::string path_text(path.c_str(), path.size());
  std::shared_ptr<const Source> source;
  {
    const nb::gil_scoped_release released;
    source = std::make_shared<Source>(
        path_text, text, SourceOptions{std::move(import_paths), std::move(arch), tune, interpret, debug, fuse});
  }
  warn(source->warnings());
  nb::list kernels;
  for (size_t entry = 0; entry < source->entries().size(); ++entry) {
    kernels.append(nb::cast(new Kernel(source, entry), nb::rv_policy::take_ownership));
  }
  return kernels;
}

void declare_parameter(nb::module_& module) {
  nb::class_<Param>(module, "Parameter")
      .def_ro("name", &Param::name)
      .def_prop_ro("dtype", [](const Param& param) { return std::string(name_of(param.dtype)); })
      .def_prop_ro("is_scalar", [](const Param& param) { return param.kind == ParamKind::Scalar; })
      .def_prop_ro("is_pointer", [](const Param& param) { return param.kind == ParamKind::Pointer; })
      .def_ro("is_mut", &Param::is_mut)
      .def_ro("is_optional", &Param::optional)
      .def_ro("is_strided", &Param::strided);
}

void declare_kernel(nb::module_& module) {
  const auto represent = [](const Kernel& kernel) {
    const std::string names = join(kernel.params(), ", ", [](const Param& param) { return param.name; });
    return concat("<tilec.Kernel ", kernel.entry().name, "(", names, ")>");
  };
  nb::class_<Kernel>(module, "Kernel", nb::is_weak_referenceable())
      .def("__call__", &Kernel::launch)
      .def("prepare", &Kernel::prepare)
      .def("choice", &Kernel::choice)
      .def("__repr__", represent)
      .def_prop_ro("name", [](const Kernel& kernel) { return kernel.entry().name; })
      .def_prop_ro("doc", [](const Kernel& kernel) { return kernel.entry().doc; })
      .def_prop_ro("parameters", &Kernel::params, nb::rv_policy::copy);
}

}  // namespace
}  // namespace tile::python

NB_MODULE(_native, module) {     // NOLINT(performance-unnecessary-value-param)
  nb::set_leak_warnings(false);  // PyTorch keeps a registered operator, and so its kernel, past the end.
  nb::register_exception_translator(tile::python::translate);
  tile::python::collect_tuning_warnings();
  tile::python::declare_parameter(module);
  tile::python::declare_kernel(module);
  module.attr("version") = TILE_VERSION;
  module.def("load", tile::python::load, "path"_a, "text"_a.none(), "import_paths"_a, "arch"_a.none(), "tune"_a,
             "interpret"_a, "debug"_a, "fuse"_a);
}
