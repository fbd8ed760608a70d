//===- KernelUses.cpp - The buffers of a kernel, and their sizes ----------===//

#include "KernelUses.h"
#include "GroupProduct.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::simt;

/// One row of banks.
constexpr int64_t sharedAlignment = 128;

int64_t refold::simt::exchangeBytesOf(const Stage &stage) {
  constexpr int64_t mostBytes = 8 << 10;
  ThreadMap map(stage.schedule);
  uint64_t warps = map.bitsOn(stage.reductionAxes()) >> laneBits;
  if (!warps)
    return 0;
  // The accumulators of one point are exchanged together.
  int64_t pointBytes =
      stage.accumulators.size() * sizeof(double)
      << (llvm::popcount<uint64_t>(map.bitsOn(stage.parallelAxes())) +
          llvm::popcount(warps));
  int64_t points = map.pointsOf(stage, stage.parallelAxes()).size();
  return llvm::alignTo(
      std::max(pointBytes, std::min(mostBytes, points * pointBytes)),
      sharedAlignment);
}

KernelUses::KernelUses(LoopOp kernel)
    : kernel(kernel), pool(kernel.getContext()) {
  kernel.walk([&](memref::AllocOp alloc) { allocs.push_back(alloc); });
  Model machine(TargetAttr::lookUp(kernel));
  kernel.walk([&](StageOp op) {
    const Stage &stage = stages.try_emplace(op, pool, op).first->second;
    ThreadMap map(stage.schedule);
    auto add = [&](ArrayRef<Expr> accesses, const ThreadMap &as, bool writes) {
      for (Expr access : accesses)
        uses[access->source].push_back({&stage, access, as, writes});
    };
    add(placesOf(stage, op), map, true);
    add(accessesOf(stage.inits()), map, false);
    add(accessesOf(stage.values()), map, false);
    if (map.matrix.empty())
      return add(accessesOf(stage.terms()), map, false);
    Contraction contraction = contractionOf(stage, map);
    std::optional<GroupProduct> product = GroupProduct::match(stage, machine);
    add(accessesOf(contraction.left), map.factor(ThreadMap::Row), false);
    if (product && product->readsLeft)
      uses[product->left->source].back().byUnit = true;
    add(accessesOf(contraction.right), map.factor(ThreadMap::Column), false);
    if (product)
      uses[product->right->source].back().byUnit = true;
  });
}

ArrayRef<KernelUses::Use> KernelUses::usesOf(Value buffer) const {
  auto found = uses.find(buffer);
  return found == uses.end() ? ArrayRef<Use>() : found->second;
}

static std::optional<Point> boundsOf(memref::AllocOp alloc) {
  Point bounds;
  for (OpFoldResult extent : alloc.getMixedSizes()) {
    std::optional<int64_t> bound = boundOf(extent);
    if (!bound || *bound > INT32_MAX)
      return std::nullopt;
    bounds.push_back(std::max<int64_t>(1, *bound));
  }
  return bounds;
}

std::optional<Point> KernelUses::tileShapeOf(memref::AllocOp alloc) const {
  std::optional<Point> shape = boundsOf(alloc);
  if (!shape || !llvm::all_of(alloc->getUsers(), llvm::IsaPred<StageOp>))
    return std::nullopt;
  for (const Use &use : usesOf(alloc)) {
    Indices indices = use.access->indices;
    if (!indices.empty() && isa<AffineSymbolExpr>(indices[0]))
      indices[0] = indices[0] * 0;
    if (!use.access->isRead() ||
        !isPlain(use.access->pool->read(alloc, indices, use.access->attribute)))
      return std::nullopt;
    for (auto [size, index] : llvm::zip(*shape, indices))
      if (std::optional<unsigned> axis = asAxis(index)) {
        if (!boundOf(use.stage->axes[*axis].extent))
          return std::nullopt;
        size = std::max<int64_t>(
            llvm::bit_ceil<uint64_t>(
                std::max(size, *boundOf(use.stage->axes[*axis].extent))),
            use.map.steps[*axis]);
      }
  }
  for (int64_t &size : llvm::drop_begin(*shape, !shape->empty()))
    size = llvm::bit_ceil<uint64_t>(size);
  return shape;
}

bool KernelUses::hasPanels(Value buffer) const {
  auto alloc = buffer.getDefiningOp<memref::AllocOp>();
  // Panels interleave the rows, so no value can pick one.
  auto picksRow = [](const Use &use) {
    return use.access->indices.size() == 2 &&
           isa<AffineSymbolExpr>(use.access->indices[0]);
  };
  return alloc && llvm::any_of(usesOf(buffer), std::mem_fn(&Use::byUnit)) &&
         tileShapeOf(alloc) && llvm::none_of(usesOf(buffer), picksRow);
}

bool KernelUses::isReadByThreads(Value buffer) const {
  Model machine(TargetAttr::lookUp(kernel));
  return llvm::any_of(usesOf(buffer), [&](const Use &use) {
    if (!use.byUnit)
      return !use.writes;
    GroupProduct product = *GroupProduct::match(*use.stage, machine);
    return !product.hasWholeTerms || !hasPanels(product.right->source);
  });
}

DenseSet<Value> KernelUses::findRereadTiles() const {
  constexpr size_t pointsInTile = 16;
  DenseSet<Value> found;
  if (llvm::none_of(llvm::make_second_range(stages), [](const Stage &stage) {
        return matchContraction(stage).has_value();
      }))
    return found;
  for (const auto &[buffer, all] : uses)
    if (spaceOf(buffer) == Space::Global &&
        llvm::count_if(all, [](const Use &use) {
          return !use.writes && !isFetch(*use.stage) &&
                 llvm::popcount(use.access->axes) > 1 &&
                 use.map.pointsOf(*use.stage, use.access->axes).size() >=
                     pointsInTile;
        }) > 1)
      found.insert(buffer);
  return found;
}

std::optional<int64_t> KernelUses::sharedBytesOf(memref::AllocOp alloc) const {
  std::optional<Point> shape = tileShapeOf(alloc);
  if (!shape)
    shape = boundsOf(alloc);
  if (!shape)
    return std::nullopt;
  double bytes = llvm::accumulate(
      *shape, double(bytesOf(alloc.getType().getElementType())),
      std::multiplies());
  // Whether a tile has panels depends on what else is in shared memory.
  bool mayHavePanels = Model(TargetAttr::lookUp(kernel)).getAsyncUnits() &&
                       bytesOf(alloc.getType().getElementType()) == 2;
  return llvm::alignTo(std::min<double>(bytes, INT32_MAX),
                       mayHavePanels ? panelAlignment : sharedAlignment);
}

int64_t KernelUses::exchangeBytes() const {
  int64_t bytes = 0;
  for (const Stage &stage : llvm::make_second_range(stages))
    bytes = std::max(bytes, exchangeBytesOf(stage));
  return bytes;
}

int64_t KernelUses::spareSharedBytes() const {
  int64_t spare = TargetAttr::lookUp(kernel).getL1Bytes() - exchangeBytes();
  for (memref::AllocOp alloc : allocs)
    if (spaceOf(alloc) == Space::Shared)
      spare -= sharedBytesOf(alloc).value_or(0);
  return spare;
}
