//===- Variants.cpp - Code for ranges of the dynamic extents --------------===//

#include "Variants.h"

#include "refold/Dialect/Refold/ExtentFacts.h"
#include "refold/Engine/Failure.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace refold;
using namespace refold::engine;

//===----------------------------------------------------------------------===//
// Choosing ranges
//===----------------------------------------------------------------------===//

/// Whether `size` deserves code of its own.
static bool isSpecial(const FreeExtent &extent, int64_t size) {
  constexpr int64_t few = 16, widestRow = 128;
  if (size == extent.expected)
    return true;
  // Another kernel computes a pinned stage too, and has to know just as much of
  // it, whatever else each of them does with the extent.
  if (extent.isPinned)
    return false;
  // A few rows have a register tile for each count, and a few columns a way to
  // load them. But a cache of keys would grow through all the small sizes.
  if (size <= few && (!extent.isReduced || extent.isRowLength))
    return true;
  // With no word from the source, this looks like the size of a head.
  return !extent.hint && !extent.expected && extent.isRowLength &&
         size <= widestRow && size % 8 == 0;
}

/// The ranges end at 16, 64, 256 and so on. Those of a row, which has to fill
/// vectors, also end at 32, 128 and so on.
static SizeRange rangeAround(const FreeExtent &extent, int64_t size) {
  constexpr int64_t shortest = 16, longest = 1 << 30;
  int64_t growth = extent.isRowLength && !extent.isPinned ? 2 : 4;
  auto [least, most] = extent.declared;
  if (size < std::max<int64_t>(least, 1) || size > std::min(most, longest))
    return {};
  if (isSpecial(extent, size))
    return {size, size};
  SizeRange range{1, shortest};
  while (range.most < size)
    range = {range.most + 1, range.most * growth};
  return {std::max(range.least, least), std::min(range.most, most)};
}

static int64_t sizeAt(FreeExtent::Place place, ArrayRef<TensorView> inputs) {
  const TensorView &view = inputs[place.first];
  if (!view.extents.empty())
    return view.extents[place.second];
  int64_t size = -1;
  if (!view.onDevice)
    std::memcpy(&size, view.data, sizeof(size));
  return size;
}

static bool isHinted(const FreeExtents &free) {
  return llvm::all_of(free.extents, [](const FreeExtent &extent) {
    return extent.hint || extent.expected;
  });
}

/// The general code has one name, so that it is compiled once, and so that its
/// failure is not taken for a variant's.
static Ranges dropIfGeneral(Ranges ranges) {
  bool isGeneral = llvm::all_of(
      ranges, [](SizeRange range) { return range == SizeRange(); });
  return isGeneral ? Ranges() : ranges;
}

Ranges engine::chooseRanges(const FreeExtents &free,
                            ArrayRef<TensorView> inputs) {
  // Such a call takes microseconds, and would never repay a compilation.
  constexpr double fewPoints = 1 << 14;
  Ranges ranges;
  double points = free.staticPoints;
  bool pins = false;
  for (const FreeExtent &extent : free.extents) {
    int64_t size = sizeAt(extent.places.front(), inputs);
    // The general code says what is wrong with the call.
    if (llvm::any_of(extent.places, [&](FreeExtent::Place place) {
          return sizeAt(place, inputs) != size;
        }))
      return {};
    ranges.push_back(rangeAround(extent, size));
    points *= size;
    pins |= extent.isPinned;
  }
  // Without hints, the general code is there already.
  if (points <= fewPoints && !pins && !isHinted(free))
    return {};
  return dropIfGeneral(std::move(ranges));
}

Ranges engine::chooseFirstRanges(const FreeExtents &free) {
  if (!isHinted(free))
    return {};
  Ranges ranges;
  for (const FreeExtent &extent : free.extents) {
    int64_t hint = std::min(std::max(extent.hint, extent.declared.least),
                            extent.declared.most);
    ranges.push_back(
        rangeAround(extent, extent.expected ? extent.expected : hint));
  }
  return dropIfGeneral(std::move(ranges));
}

// The general code is planned for long extents, so each variant shortens one.
std::vector<Ranges> engine::chooseLibraryRanges(const FreeExtents &free) {
  constexpr size_t mostVariants = 12;
  std::vector<Ranges> chosen;
  auto add = [&](size_t position, SizeRange range) {
    Ranges ranges =
        llvm::map_to_vector<4>(free.extents, [](const FreeExtent &extent) {
          return extent.expected ? rangeAround(extent, extent.expected)
                                 : SizeRange();
        });
    ranges[position] = range;
    if (chosen.size() < mostVariants && !llvm::is_contained(chosen, ranges))
      chosen.push_back(ranges);
  };
  // Kernels that share a pinned stage would have to choose alike.
  if (llvm::any_of(free.extents, std::mem_fn(&FreeExtent::isPinned)))
    return {};
  for (int64_t size : {16, 1, 2, 4, 3})
    for (auto [position, extent] : llvm::enumerate(free.extents)) {
      auto [least, most] = extent.declared;
      if (extent.expected || least > size)
        continue;
      if (size == 16 && most > size)
        add(position, {std::max<int64_t>(least, 1), size});
      else if (size <= most && isSpecial(extent, size))
        add(position, {size, size});
    }
  if (Ranges first = chooseFirstRanges(free); !first.empty())
    chosen.push_back(first);
  std::ranges::reverse(chosen);
  return chosen;
}

//===----------------------------------------------------------------------===//
// Telling the compiler
//===----------------------------------------------------------------------===//

llvm::Error engine::dropIfCompileFailure(llvm::Error error) {
  return llvm::handleErrors(
      std::move(error), [](std::unique_ptr<Failure> failure) {
        return failure->getKind() == Failure::Kind::Compile
                   ? llvm::Error(llvm::Error::success())
                   : llvm::Error(std::move(failure));
      });
}

void engine::addRanges(const FreeExtents &free, const Ranges &ranges,
                       Layouts &layouts) {
  for (auto [extent, range] : llvm::zip(free.extents, ranges))
    for (auto [input, dim] : extent.places)
      if (range != SizeRange())
        layouts[input].ranges[dim] = range;
}

/// Gives `argument` a static extent, and its users the type that they had.
static void fixExtent(OpBuilder &builder, BlockArgument argument, unsigned dim,
                      int64_t size) {
  builder.setInsertionPointToStart(argument.getOwner());
  auto type = dyn_cast<RankedTensorType>(argument.getType());
  if (!type) {
    builder.getContext()->loadDialect<arith::ArithDialect>();
    return argument.replaceAllUsesWith(arith::ConstantOp::create(
        builder, argument.getLoc(),
        builder.getIntegerAttr(argument.getType(), size)));
  }
  builder.getContext()->loadDialect<tensor::TensorDialect>();
  SmallVector<int64_t> shape(type.getShape());
  shape[dim] = size;
  argument.setType(type.clone(shape));
  auto cast =
      tensor::CastOp::create(builder, argument.getLoc(), type, argument);
  argument.replaceAllUsesExcept(cast, cast);
}

/// A result keeps the type of the argument that it may overwrite.
static void retype(OpBuilder &builder, func::FuncOp entry) {
  SmallVector<Type> results(entry.getResultTypes());
  for (auto [number, type] : llvm::enumerate(results)) {
    auto input =
        entry.getResultAttrOfType<IntegerAttr>(number, "refold.overwrites");
    if (!input || input.getValue().uge(entry.getNumArguments()))
      continue;
    unsigned position = input.getValue().getZExtValue();
    Type fixed = entry.getArgument(position).getType();
    if (type != entry.getArgumentTypes()[position] || type == fixed)
      continue;
    type = fixed;
    for (auto exit : entry.getOps<func::ReturnOp>()) {
      builder.setInsertionPoint(exit);
      exit->setOperand(number,
                       tensor::CastOp::create(builder, exit.getLoc(), fixed,
                                              exit.getOperand(number)));
    }
  }
  entry.setFunctionType(
      builder.getFunctionType(entry.front().getArgumentTypes(), results));
}

void engine::narrowInputs(func::FuncOp entry, const Layouts &layouts) {
  OpBuilder builder(entry);
  for (auto [argument, layout] : llvm::zip(entry.getArguments(), layouts))
    for (auto [dim, range] : layout.ranges)
      if (range.least == range.most)
        fixExtent(builder, argument, dim, range.most);
      else
        ExtentFacts{range.least, range.most}.attachTo(argument, dim);
  retype(builder, entry);
}
