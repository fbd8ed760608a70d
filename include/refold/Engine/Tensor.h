//===- Tensor.h - Tensors in memory, and their types ------------*- C++ -*-===//

#ifndef REFOLD_ENGINE_TENSOR_H
#define REFOLD_ENGINE_TENSOR_H

#include "refold/Runtime/Cuda.h"
#include "refold/Runtime/Memory.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <map>

namespace llvm {
struct fltSemantics;
} // namespace llvm

namespace refold::engine {

/// An element as it lies in memory: a signless integer or an `index` counts as
/// signed, and an `i1` takes 8 bits.
struct ElementType {
  enum class Kind {
    Signed,
    Unsigned,
    Float,
    BFloat,
    Bool,
    E4M3FN,
    E4M3FNUZ,
    E5M2,
    E5M2FNUZ,
    E8M0FNU
  };

  /// The element with `format`, if a kernel can have one.
  static std::optional<ElementType> ofFloat(const llvm::fltSemantics &format);

  bool operator==(const ElementType &) const = default;
  size_t getBytes() const { return bits / 8; }
  /// Null unless it is a float.
  const llvm::fltSemantics *getFormat() const;
  /// As MLIR spells it.
  std::string str() const;

  Kind kind;
  unsigned bits;
};

using Extents = llvm::SmallVector<int64_t, 6>;

/// The type of an argument or a result. A scalar has rank 0.
struct TensorSpec {
  bool isStatic() const;
  /// The size of a static type, or the largest `size_t` if it is beyond that.
  size_t getBytes() const;
  /// As MLIR spells it.
  std::string str() const;

  ElementType element;
  /// A dynamic extent is negative.
  Extents extents;
  /// Whether it is declared as no tensor, and so stays in the host's memory.
  bool isScalar = false;
  /// Whether it is an argument with `refold.weight`.
  bool isWeight = false;
};

/// Memory that someone else owns. Strides count elements.
struct TensorView {
  bool isEmpty() const { return llvm::is_contained(extents, 0); }
  /// Whether the elements lie in row-major order, with no gaps.
  bool isDense() const;
  bool isAligned() const;
  bool hasNegativeStride() const;
  /// From the first element to the end of the last. No stride may be negative.
  size_t getSpanBytes() const;
  /// Whether the ranges of addresses meet. No stride may be negative.
  bool overlaps(const TensorView &other) const;
  /// For generated code, which changes neither the extents nor the strides.
  RefoldTensor toAbi() const;

  void *data;
  ElementType element;
  llvm::ArrayRef<int64_t> extents;
  llvm::ArrayRef<int64_t> strides;
  /// Whether `data` is the memory of a GPU.
  bool onDevice = false;
};

/// A dense tensor that owns its memory.
struct Tensor {
  static llvm::Expected<Tensor> allocate(TensorSpec type);

  void *getData() const {
    return deviceBuffer ? deviceBuffer->data() : buffer.data();
  }

  TensorSpec type;
  runtime::Buffer buffer;
  /// Takes the place of `buffer` in a GPU's memory.
  std::optional<runtime::CudaBuffer> deviceBuffer;
};

Extents getDenseStrides(llvm::ArrayRef<int64_t> extents);

/// The sizes from `least` to `most`.
struct SizeRange {
  auto operator<=>(const SizeRange &) const = default;

  int64_t least = 0, most = INT64_MAX;
};

/// A size that each call chooses, and that the work depends on.
struct FreeExtent {
  /// An input and one of its dimensions, which is 0 for an integer.
  using Place = std::pair<unsigned, unsigned>;

  /// All of these have to be equal.
  std::vector<Place> places;
  /// What `refold.extents` says. A size that it does not give is 0.
  SizeRange declared;
  int64_t hint = 0, expected = 0;
  /// Whether a reduction or a loop runs along it, and whether a pinned stage
  /// has it.
  bool isReduced = false, isPinned = false;
  /// Whether each place is its input's last dimension.
  bool isRowLength = false;
};

struct FreeExtents {
  std::vector<FreeExtent> extents;
  /// The greatest product of one stage's static extents.
  double staticPoints = 1;
};

/// One for each free extent.
using Ranges = llvm::SmallVector<SizeRange, 4>;

struct Signature {
  llvm::SmallVector<TensorSpec, 4> inputs;
  llvm::SmallVector<TensorSpec, 1> outputs;
  /// None if the kernel has no variants.
  FreeExtents free;
};

/// Checks the number of `views`, and the type of each. Messages call them by
/// `noun`, such as "input". Only a GPU needs its elements aligned: x86-64 and
/// AArch64 do not, and weights that are mapped from a file may lie anywhere.
llvm::Error checkViews(llvm::ArrayRef<TensorView> views,
                       llvm::ArrayRef<TensorSpec> types, llvm::StringRef noun);

/// The part of `checkViews` that needs no tensors.
llvm::Error checkCount(size_t given, size_t expected, llvm::StringRef noun);

/// What the code may assume about an input's extents, and where its elements
/// lie.
struct Layout {
  bool operator<(const Layout &other) const {
    return std::tie(strides, multiple, ranges, ignoresWeight) <
           std::tie(other.strides, other.multiple, other.ranges,
                    other.ignoresWeight);
  }

  /// None if the input is dense, and `ShapedType::kDynamic` for one that is
  /// known only at the call.
  Extents strides;
  /// A number that divides each of those.
  int64_t multiple = 1;
  /// For some of its dynamic dimensions.
  std::map<unsigned, SizeRange> ranges;
  /// Whether it counts as an ordinary input even if it is a weight.
  bool ignoresWeight = false;
};
using Layouts = std::vector<Layout>;

} // namespace refold::engine

#endif // REFOLD_ENGINE_TENSOR_H
