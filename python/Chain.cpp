//===- Chain.cpp - Several launches on a CPU, in one call -----------------===//
//
// A kernel that streams weights pushes everything else out of the caches, so
// any work between two such kernels is slow. A chain checks all its tensors and
// plans all its kernels first, and then runs them on one team of threads. What
// only passes between them never becomes one of PyTorch's tensors.
//
//===----------------------------------------------------------------------===//

#include "Bindings.h"
#include "Errors.h"
#include "Launcher.h"
#include "refold/Engine/Failure.h"

#include "llvm/Support/MathExtras.h"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace refold;
using namespace refold::engine;
using namespace refold::python;

namespace {
/// The position of one of the call's objects, or else `~n` for temporary `n`.
using Slot = int64_t;

/// A launcher, its arguments and its results.
using Link = std::tuple<nb::object, std::vector<Slot>, std::vector<Slot>>;

/// A dense tensor: the buffer that it lies in, the bytes of an element, and its
/// extents. A dynamic extent is `~n`, if it is the call's object `n`.
using Temporary = std::tuple<size_t, size_t, std::vector<int64_t>>;

/// Where a temporary lies in one call.
struct Place {
  Kernel::Room room;
  llvm::ArrayRef<int64_t> extents, strides;
};

class Chain {
public:
  Chain(const Torch &torch, std::vector<Link> links,
        std::vector<Temporary> temporaries, size_t buffers)
      : torch(torch), links(std::move(links)),
        temporaries(std::move(temporaries)), buffers(buffers) {}

  void launch(const nb::tuple &objects);

private:
  /// Returns the memory of all the temporaries, and fills in their `places`.
  runtime::Buffer allocate(const nb::tuple &objects,
                           llvm::MutableArrayRef<Place> places,
                           Keep &keep) const;

  const Torch &torch;
  std::vector<Link> links;
  std::vector<Temporary> temporaries;
  size_t buffers;
  std::atomic<bool> sharesOften = false;
};
} // namespace

runtime::Buffer Chain::allocate(const nb::tuple &objects,
                                llvm::MutableArrayRef<Place> places,
                                Keep &keep) const {
  constexpr size_t cacheLine = 64;
  llvm::SmallVector<size_t> lines(buffers);
  for (auto [temporary, place] : llvm::zip_equal(temporaries, places)) {
    const auto &[buffer, elementBytes, shape] = temporary;
    auto extents = keep.create<int64_t>(shape.size());
    auto strides = keep.create<int64_t>(shape.size());
    size_t count = 1;
    for (size_t dim = shape.size(); dim-- > 0;) {
      extents[dim] =
          shape[dim] < 0 ? nb::cast<int64_t>(objects[~shape[dim]]) : shape[dim];
      strides[dim] = count;
      count = llvm::SaturatingMultiply<size_t>(count, extents[dim]);
    }
    size_t bytes = llvm::SaturatingMultiply(count, elementBytes);
    place = {{.bytes = bytes}, extents, strides};
    lines[buffer] =
        std::max<size_t>(lines[buffer], llvm::divideCeil(bytes, cacheLine));
  }

  llvm::SmallVector<size_t> starts = {0};
  for (size_t count : lines)
    starts.push_back(
        llvm::SaturatingMultiplyAdd(count, cacheLine, starts.back()));
  runtime::Buffer memory = runtime::Buffer::allocate(starts.back());
  if (!memory)
    check(Failure::create(Failure::Kind::Memory,
                          "no memory for {0} bytes between kernels",
                          starts.back()));
  for (auto [temporary, place] : llvm::zip_equal(temporaries, places))
    place.room.data =
        static_cast<char *>(memory.data()) + starts[std::get<0>(temporary)];
  return memory;
}

void Chain::launch(const nb::tuple &objects) {
  torch.prefetch(objects);
  Keep keep;
  auto places = keep.create<Place>(temporaries.size());
  runtime::Buffer memory = allocate(objects, places, keep);

  struct Arguments {
    Kernel *kernel;
    llvm::MutableArrayRef<TensorView> inputs;
    llvm::MutableArrayRef<Kernel::Room> outputs;
    CallOptions how;
  };
  auto all = keep.create<Arguments>(links.size());
  for (auto [link, own] : llvm::zip_equal(links, all)) {
    const auto &[object, arguments, results] = link;
    const auto &launcher = nb::cast<const Launcher &>(object);
    llvm::ArrayRef<TensorSpec> types = launcher.kernel.getSignature().inputs;
    check(checkCount(arguments.size(), types.size(), "input"));
    own = {&launcher.kernel, keep.create<TensorView>(arguments.size()),
           keep.create<Kernel::Room>(results.size())};
    Extents dynamic;
    for (auto [index, slot, view] : llvm::enumerate(arguments, own.inputs))
      view = slot < 0
                 ? TensorView{places[~slot].room.data, types[index].element,
                              places[~slot].extents, places[~slot].strides}
                 : launcher.viewInput(objects[slot], index, dynamic, keep);
    for (auto [slot, room] : llvm::zip_equal(results, own.outputs))
      room = slot < 0 ? places[~slot].room : launcher.viewOutput(objects[slot]);
    own.how.prepared = launcher.findPrepared(
        [&](size_t index) -> nb::handle { return objects[arguments[index]]; },
        keep);
  }

  LentThreads threads(torch, sharesOften);
  for (Arguments &own : all)
    own.how.threads = threads.get();
  check([&]() -> llvm::Error {
    nb::gil_scoped_release released;
    std::vector<Kernel::PlannedCall> calls(all.size());
    for (auto [own, call] : llvm::zip_equal(all, calls))
      if (llvm::Error error =
              own.kernel->planAt(own.inputs, own.outputs, own.how)
                  .moveInto(call))
        return error;
    return threads.run([&]() -> llvm::Error {
      for (Kernel::PlannedCall &call : calls)
        if (llvm::Error error = call())
          return error;
      return llvm::Error::success();
    });
  }());
}

void python::bindChain(nb::module_ &m) {
  nb::class_<Chain>(m, "Chain")
      .def(nb::init<const Torch &, std::vector<Link>, std::vector<Temporary>,
                    size_t>(),
           nb::keep_alive<1, 2>())
      .def("__call__", &Chain::launch);
}
