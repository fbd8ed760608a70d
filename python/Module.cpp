//===- Module.cpp - The extension module refold._core ---------------------===//

#include "Arrays.h"
#include "Bindings.h"
#include "Errors.h"
#include "refold/Engine/Emit.h"
#include "refold/Engine/Kernel.h"
#include "refold/Engine/Object.h"
#include "refold/Engine/Prepared.h"
#include "refold/Engine/Reference.h"
#include "refold/Support/CacheFile.h"
#include "refold/Target/GPU/Machine.h"

#include "llvm/Support/FormatVariadic.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace nb::literals;
using refold::CacheFile;
using namespace refold::engine;
using namespace refold::python;

/// Lets other Python threads go on during `work`, which must not touch Python.
template <typename Work>
static auto withoutGil(Work work) {
  nb::gil_scoped_release released;
  return work();
}

static nb::bytes toBytes(llvm::StringRef text) {
  return nb::bytes(text.data(), text.size());
}

static nb::list toList(llvm::ArrayRef<std::string> texts) {
  nb::list list;
  for (const std::string &text : texts)
    list.append(toUtf8(text));
  return list;
}

/// Each as a `refold.Remark`.
static nb::list toList(const Remarks &remarks) {
  constexpr const char *verdicts[] = {"applied", "declined", "note", "warning"};
  nb::object create = nb::module_::import_("refold._remarks").attr("Remark");
  nb::list list;
  for (const PlacedRemark &placed : remarks) {
    const auto &[verdict, member, text, figures] = placed.remark;
    nb::dict numbers;
    for (const auto &[name, value] : figures)
      numbers[name.c_str()] = value;
    nb::object remark = create(toUtf8(placed.str()));
    remark.attr("member") = toUtf8(member);
    remark.attr("verdict") = verdicts[int(verdict)];
    remark.attr("text") = toUtf8(text);
    remark.attr("filename") = toUtf8(placed.filename);
    remark.attr("line") = placed.line;
    remark.attr("column") = placed.column;
    remark.attr("figures") = numbers;
    list.append(remark);
  }
  return list;
}

/// Each type as (element, shape, whether it is a scalar), with None for a
/// dynamic extent.
static nb::list toList(llvm::ArrayRef<TensorSpec> types) {
  nb::list list;
  for (const TensorSpec &type : types) {
    nb::list shape;
    for (int64_t extent : type.extents)
      shape.append(extent < 0 ? std::nullopt : std::optional(extent));
    list.append(
        nb::make_tuple(type.element.str(), nb::tuple(shape), type.isScalar));
  }
  return list;
}

static nb::tuple findWeights(const Signature &signature) {
  nb::list positions;
  for (auto [position, type] : llvm::enumerate(signature.inputs))
    if (type.isWeight)
      positions.append(position);
  return nb::tuple(positions);
}

template <typename Function>
static Borrowed borrowInputs(Function &function, const nb::tuple &inputs) {
  return {inputs, function.getSignature().inputs, Borrowed::Access::Read};
}

template <typename Function, typename... Rest>
static nb::object run(Function &function, const nb::tuple &inputs,
                      const Rest &...rest) {
  Borrowed borrowed = borrowInputs(function, inputs);
  auto outputs = unwrap(
      withoutGil([&] { return function.run(borrowed.getViews(), rest...); }));
  return toPython(outputs);
}

static void runInto(Kernel &kernel, const nb::tuple &inputs,
                    const nb::tuple &outputs, const CallOptions &how) {
  Borrowed read = borrowInputs(kernel, inputs);
  Borrowed written(outputs, kernel.getSignature().outputs,
                   Borrowed::Access::Write);
  check(withoutGil([&] {
    return kernel.runInto(read.getViews(), written.getViews(), how);
  }));
}

static int64_t getScratchBytes(Kernel &kernel, const nb::tuple &inputs,
                               const CallOptions &how) {
  Borrowed borrowed = borrowInputs(kernel, inputs);
  return unwrap(withoutGil(
      [&] { return kernel.getScratchBytes(borrowed.getViews(), how); }));
}

/// Leaves a scalar as it is.
static nb::tuple upload(Kernel &kernel, const nb::tuple &inputs,
                        const CallOptions &how) {
  Borrowed borrowed = borrowInputs(kernel, inputs);
  nb::list copies;
  for (auto [index, view, type] :
       llvm::enumerate(borrowed.getViews(), kernel.getSignature().inputs)) {
    if (type.isScalar) {
      copies.append(inputs[index]);
      continue;
    }
    Tensor copy =
        unwrap(withoutGil([&] { return kernel.upload(view, how.stream); }));
    copies.append(toPython(copy));
  }
  return nb::tuple(copies);
}

static void bindRequests(nb::module_ &m) {
  nb::class_<Source>(m, "Source")
      .def(nb::new_([](const nb::bytes &bytes, const nb::bytes &filename,
                       std::string entry) {
        return Source{
            {bytes.c_str(), bytes.size()}, filename.c_str(), std::move(entry)};
      }));

  nb::enum_<Target>(m, "Target")
      .value("cpu", Target::Cpu)
      .value("cuda", Target::Cuda)
      .value("cuda_sim", Target::CudaSim);
  m.def("target_of",
        [](const nb::bytes &arch) { return targetOf(arch.c_str()); });

  m.def("find_arch", refold::nvptx::findArch);

  nb::class_<Options>(m, "Options")
      .def(nb::new_([](const std::map<std::string, std::string> &settings,
                       Target target, const std::string &arch,
                       const nb::bytes &libdevice) {
        return unwrap(
            Options::create(settings, target, arch, libdevice.c_str()));
      }));
}

static void bindEmit(nb::module_ &m) {
  nb::enum_<Phase>(m, "Phase")
      .value("pipeline", Phase::Pipeline)
      .value("formulas", Phase::Formulas)
      .value("algorithms", Phase::Algorithms)
      .value("tiles", Phase::Tiles)
      .value("loops", Phase::Loops)
      .value("gpu", Phase::Launches)
      .value("llvm", Phase::Llvm)
      .value("asm", Phase::Assembly)
      .value("ptx", Phase::Ptx);

  m.def("emit", [](const Source &source, const Options &options, Phase phase) {
    Listing listing =
        unwrap(withoutGil([&] { return emit(source, options, phase); }));
    return nb::make_tuple(toUtf8(listing.text), toList(listing.remarks));
  });
  m.def("describe", [](const Source &source, const Options &options,
                       Phase phase, bool details) {
    return unwrap(
        withoutGil([&] { return describe(source, options, phase, details); }));
  });
}

namespace {
/// The options of one call, with room for what the simulator counts in it.
struct CountedCall : CallOptions {
  CountedCall(uintptr_t handle, uint64_t seed,
              std::optional<unsigned> dropBarrier,
              std::optional<unsigned> dropWait)
      // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has only the number.
      : CallOptions{reinterpret_cast<void *>(handle),
                    {seed, dropBarrier, dropWait},
                    &counts} {}

  std::vector<refold::sim::Statistics> counts;
};
} // namespace

static void bindCall(nb::module_ &m) {
  nb::class_<Prepared>(m, "Prepared")
      .def(nb::init<>())
      .def_prop_ro("sources", &Prepared::getSources)
      .def_prop_ro("bytes", &Prepared::getBytes);
  nb::class_<CallOptions>(m, "CallOptions")
      .def(nb::init<>())
      .def(
          "__init__",
          [](CallOptions *self, Prepared &prepared) {
            new (self) CallOptions{.prepared = &prepared};
          },
          nb::keep_alive<1, 2>());
  nb::class_<CountedCall, CallOptions>(m, "GpuCall")
      .def(nb::init<uintptr_t, uint64_t, std::optional<unsigned>,
                    std::optional<unsigned>>(),
           "stream"_a, "seed"_a = 0, "drop_barrier"_a = nb::none(),
           "drop_wait"_a = nb::none())
      .def_prop_ro("launches_json", [](CountedCall &call) {
        return llvm::formatv("{0}", llvm::json::Value(call.counts)).str();
      });
}

/// Each one's code, and the input, the dimension and the range of each limit.
static nb::list listVariants(const Object &object) {
  nb::list variants;
  for (const Variant &variant : object.variants) {
    nb::list limits;
    for (auto [input, layout] : llvm::enumerate(variant.layouts))
      for (auto [dim, range] : layout.ranges)
        limits.append(nb::make_tuple(input, dim, range.least, range.most));
    variants.append(nb::make_tuple(toBytes(variant.object), limits));
  }
  return variants;
}

static void bindObject(nb::module_ &m) {
  nb::class_<Object>(m, "Object")
      .def(nb::new_([](const Source &source, const Options &options) {
        return unwrap(withoutGil([&] { return emitObject(source, options); }));
      }))
      .def_prop_ro("code", [](Object &o) { return toBytes(o.object); })
      .def_prop_ro("ptx", [](Object &o) { return toBytes(o.device); })
      .def_prop_ro("variants", listVariants)
      .def_ro("arch", &Object::arch)
      .def_prop_ro("features", [](Object &o) { return toList(o.features); })
      .def_prop_ro("inputs",
                   [](Object &o) { return toList(o.signature.inputs); })
      .def_prop_ro("outputs",
                   [](Object &o) { return toList(o.signature.outputs); })
      .def_prop_ro("weights",
                   [](Object &o) { return findWeights(o.signature); })
      .def_prop_ro("prepared_bytes",
                   [](Object &o) { return o.preparing.bytes; })
      .def_prop_ro("sources", [](Object &o) { return o.preparing.sources; })
      .def_prop_ro("replaced", [](Object &o) { return o.preparing.replaced; })
      .def_prop_ro("remarks", [](Object &o) { return toList(o.remarks); });
}

static void bindKernel(nb::module_ &m) {
  nb::class_<Kernel>(m, "Kernel")
      .def_static(
          "compile",
          [](const Source &source, const Options &options,
             std::optional<int64_t> threads) {
            return unwrap(withoutGil(
                [&] { return Kernel::compile(source, options, threads); }));
          },
          "source"_a, "options"_a, "threads"_a.none())
      .def_prop_ro("inputs",
                   [](Kernel &k) { return toList(k.getSignature().inputs); })
      .def_prop_ro("outputs",
                   [](Kernel &k) { return toList(k.getSignature().outputs); })
      .def_prop_ro("weights",
                   [](Kernel &k) { return findWeights(k.getSignature()); })
      .def_prop_ro("remarks", [](Kernel &k) { return toList(k.getRemarks()); })
      .def_prop_ro("threads", &Kernel::getThreads)
      .def_prop_ro("barriers",
                   [](Kernel &k) {
                     return k.getSimulation()
                                ? k.getSimulation()->getNumBarriers()
                                : 0;
                   })
      .def_prop_ro("waits",
                   [](Kernel &k) {
                     return k.getSimulation() ? k.getSimulation()->getNumWaits()
                                              : 0;
                   })
      .def("run", run<Kernel, CallOptions>)
      .def("upload", upload)
      .def("run_into", runInto)
      .def("scratch_bytes", getScratchBytes);
}

static void bindCacheFile(nb::module_ &m) {
  auto toRef = [](const nb::bytes &bytes) {
    return llvm::StringRef(bytes.c_str(), bytes.size());
  };
  nb::class_<CacheFile>(m, "CacheFile")
      .def("__init__",
           [=](CacheFile *self, const std::string &kind, const nb::bytes &key) {
             new (self) CacheFile(kind, toRef(key));
           })
      .def("read",
           [](const CacheFile &file) {
             std::optional<std::string> data = file.read();
             return data ? nb::object(nb::bytes(data->data(), data->size()))
                         : nb::object(nb::none());
           })
      .def("write", [=](const CacheFile &file, const nb::bytes &data) {
        llvm::consumeError(file.write(toRef(data)));
      });
}

static void bindReference(nb::module_ &m) {
  nb::class_<Reference>(m, "Reference")
      .def_static("compile",
                  [](const Source &source, bool widen) {
                    return unwrap(withoutGil(
                        [&] { return Reference::compile(source, widen); }));
                  })
      .def("run", run<Reference>);
}

NB_MODULE(_core, m) {
  // PyTorch's caches hold kernels until the process ends.
  nb::set_leak_warnings(false);
  nb::exception<CompileError> compileError(m, "CompileError", PyExc_ValueError);
  compileError.attr("__module__") = "refold";
  compileError.attr("__doc__") =
      "The program or its options cannot be compiled.";
  nb::exception<DeviceError> deviceError(m, "DeviceError", PyExc_RuntimeError);
  deviceError.attr("__module__") = "refold";
  deviceError.attr("__doc__") =
      "A GPU or its driver has failed, or the simulator has found a fault.";
  bindDeviceTensor(m);
  bindInterrupts(m);
  bindRequests(m);
  bindEmit(m);
  bindCall(m);
  bindObject(m);
  bindKernel(m);
  bindTorch(m);
  bindLauncher(m);
  bindChain(m);
  bindReference(m);
  bindCacheFile(m);
}
