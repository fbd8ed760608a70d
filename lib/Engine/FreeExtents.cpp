//===- FreeExtents.cpp - The extents that a kernel's work depends on ------===//

#include "Variants.h"

#include "refold/Conversion/Passes.h"
#include "refold/Dialect/Refold/ExtentFacts.h"
#include "refold/Dialect/Refold/Indices.h"
#include "refold/Support/Silence.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/EquivalenceClasses.h"

using namespace refold;
using namespace refold::engine;
using Place = FreeExtent::Place;

/// The dimension of an argument that `extent` is, or the argument itself.
static std::optional<Place> placeOf(Value extent, func::FuncOp entry) {
  while (auto cast = extent.getDefiningOp<arith::IndexCastOp>())
    extent = cast.getIn();
  std::optional<int64_t> dim = 0;
  if (auto op = extent.getDefiningOp<ShapedDimOpInterface>()) {
    dim = getConstantIntValue(op.getDimension());
    extent = op.getShapedValue();
  } else if (!extent.getType().isIndex() &&
             !extent.getType().isSignlessInteger(64)) {
    return std::nullopt;
  }
  auto argument = dyn_cast<BlockArgument>(extent);
  if (!dim || !argument || argument.getOwner() != &entry.front())
    return std::nullopt;
  auto type = dyn_cast<ShapedType>(argument.getType());
  if (type && (*dim < 0 || *dim >= type.getRank()))
    return std::nullopt;
  return Place(argument.getArgNumber(), *dim);
}

namespace {
/// The places that some extents are computed from.
class Sources {
public:
  void add(OpFoldResult extent, func::FuncOp entry) {
    SmallVector<Value> stack{dyn_cast<Value>(extent)};
    while (!stack.empty()) {
      Value value = stack.pop_back_val();
      if (!value || !seen.insert(value).second)
        continue;
      if (std::optional<Place> place = placeOf(value, entry))
        places.insert(*place);
      else if (Operation *op = value.getDefiningOp())
        llvm::append_range(stack, op->getOperands());
    }
  }
  bool contains(Place place) const { return places.contains(place); }

private:
  DenseSet<Value> seen;
  DenseSet<Place> places;
};

/// How an imported function uses its extents.
struct Uses {
  explicit Uses(func::FuncOp entry);

  Sources all, reduced, pinned;
  llvm::EquivalenceClasses<Place> equal;
  double staticPoints = 1;
};
} // namespace

Uses::Uses(func::FuncOp entry) {
  auto add = [&](OpFoldResult extent, bool reduces, bool pins) {
    all.add(extent, entry);
    if (reduces)
      reduced.add(extent, entry);
    if (pins)
      pinned.add(extent, entry);
  };
  entry.walk([&](MapReducePostOp op) {
    double points = 1;
    auto dynamic = op.getDynamicExtents().begin();
    for (auto [extent, reduces] :
         llvm::zip(op.getStaticExtents(), op.getReductions()))
      if (ShapedType::isDynamic(extent))
        add(*dynamic++, reduces, op.getPinned());
      else
        points *= extent;
    for (Operation *around = op; (around = around->getParentOfType<LoopOp>());)
      for (OpFoldResult extent : cast<LoopOp>(around).getExtents())
        points *= getConstantIntValue(extent).value_or(1);
    staticPoints = std::max(staticPoints, points);
  });
  entry.walk([&](LoopOp loop) {
    for (OpFoldResult extent : loop.getExtents())
      add(extent, /*reduces=*/true, /*pins=*/false);
  });
  OpBuilder builder(entry);
  entry.walk([&](ScanOp scan) {
    auto extents = extentsOf(builder, scan.getInputs().front());
    double points = 1;
    for (auto [dim, extent] : llvm::enumerate(extents)) {
      add(extent, dim == scan.getAxis(), /*pins=*/false);
      points *= getConstantIntValue(extent).value_or(1);
    }
    staticPoints = std::max(staticPoints, points);
  });
  for (auto assertion : entry.front().getOps<cf::AssertOp>())
    if (auto test = assertion.getArg().getDefiningOp<arith::CmpIOp>();
        test && test.getPredicate() == arith::CmpIPredicate::eq)
      if (auto left = placeOf(test.getLhs(), entry))
        if (auto right = placeOf(test.getRhs(), entry))
          equal.unionSets(*left, *right);
}

static SmallVector<Place> findDynamicPlaces(func::FuncOp entry) {
  SmallVector<Place> places;
  for (auto [input, type] : llvm::enumerate(entry.getArgumentTypes())) {
    if (type.isIndex() || type.isSignlessInteger(64))
      places.emplace_back(input, 0);
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      for (unsigned dim : llvm::seq(tensor.getRank()))
        if (tensor.isDynamicDim(dim))
          places.emplace_back(input, dim);
  }
  return places;
}

static FreeExtent describe(func::FuncOp entry, const Uses &uses,
                           std::vector<Place> places) {
  FreeExtent extent{.isRowLength = true};
  for (Place place : places) {
    BlockArgument argument = entry.getArgument(place.first);
    ExtentFacts facts = ExtentFacts::of(argument, place.second);
    extent.declared = {std::max(extent.declared.least, facts.min),
                       std::min(extent.declared.most, facts.max)};
    extent.expected = std::max(extent.expected, facts.expect.value_or(0));
    extent.hint = std::max(extent.hint, facts.hint.value_or(0));
    extent.isReduced |= uses.reduced.contains(place);
    extent.isPinned |= uses.pinned.contains(place);
    auto type = dyn_cast<ShapedType>(argument.getType());
    extent.isRowLength &= type && place.second + 1 == type.getRank();
  }
  extent.places = std::move(places);
  return extent;
}

// Only import shows which extents are equal, and which are reduced.
FreeExtents engine::findFreeExtents(func::FuncOp entry) {
  SmallVector<Place> places = findDynamicPlaces(entry);
  if (places.empty())
    return {};
  OwningOpRef<ModuleOp> copy = entry->getParentOfType<ModuleOp>().clone();
  // The compilation that follows reports any error.
  ScopedSilence silence(entry.getContext());
  auto pm = PassManager::on<ModuleOp>(entry.getContext());
  pm.addPass(createImportPass());
  if (failed(pm.run(*copy)))
    return {};
  auto imported = copy->lookupSymbol<func::FuncOp>(entry.getSymName());
  if (!imported || imported.getArgumentTypes() != entry.getArgumentTypes())
    return {};
  Uses uses(imported);

  llvm::MapVector<Place, std::vector<Place>> classes;
  for (Place place : places)
    classes[uses.equal.getOrInsertLeaderValue(place)].push_back(place);
  FreeExtents free{.staticPoints = uses.staticPoints};
  for (const std::vector<Place> &members : llvm::make_second_range(classes)) {
    FreeExtent extent = describe(entry, uses, members);
    if (extent.expected || llvm::any_of(members, [&](Place place) {
          return uses.all.contains(place);
        }))
      free.extents.push_back(std::move(extent));
  }
  return free;
}
