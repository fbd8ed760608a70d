//===- MapReduceOps.cpp - Verifiers and effects of the map_reduce ops -----===//

#include "Bodies.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "refold/Dialect/Refold/Indices.h"

using namespace refold;

template <typename OpT>
static LogicalResult verifyAccess(OpT op, Type type, AffineMap map,
                                  Attribute fill, bool mayReduce) {
  ArrayRef<int64_t> extents = op.getStaticExtents();
  auto array = dyn_cast<ShapedType>(type);
  // (C2)
  if (map.getNumDims() != extents.size() ||
      map.getNumSymbols() != op.getSymbols().size())
    return op.emitOpError("has a map that is not over its axes and symbols");
  if (map.getNumResults() != (array ? array.getRank() : 0))
    return op.emitOpError("gives ")
           << map.getNumResults() << " indices to " << type;
  if (!llvm::all_of(map.getResults(), isLinear))
    return op.emitOpError("has an index into ")
           << type << " that is not linear";
  // (C3)
  bool padded = !isa<UnitAttr>(fill);
  if (padded && (!isa<IntegerAttr, FloatAttr>(fill) || !array ||
                 cast<TypedAttr>(fill).getType() != array.getElementType()))
    return op.emitOpError("cannot pad ") << type << " with " << fill;
  bool mayBeEmpty = llvm::any_of(extents, [](int64_t n) { return n <= 0; });
  for (auto [dim, index] : llvm::enumerate(map.getResults())) {
    auto range = rangeOf(index, extents);
    if (range && !padded && !mayBeEmpty && !array.isDynamicDim(dim) &&
        (range->first < 0 || range->second >= array.getDimSize(dim)))
      return op.emitOpError("indexes dimension ")
             << dim << " of " << type << " from " << range->first << " to "
             << range->second;
  }
  // (C4)
  for (auto [axis, reduces] : llvm::enumerate(op.getReductions()))
    if (reduces && !mayReduce && map.isFunctionOfDim(axis))
      return op.emitOpError("uses reduction axis ")
             << axis << " outside its map body";
  return success();
}

// (C5)
template <typename OpT>
static LogicalResult verifyResult(OpT op, ShapedType type, AffineMap map) {
  if (llvm::any_of(map.getResults(), [](AffineExpr index) {
        return !asAxis(index) && index != 0;
      }))
    return op.emitOpError("expects each index of a result to be an axis or 0");
  for (auto [axis, reduces] : llvm::enumerate(op.getReductions()))
    if (!reduces && llvm::count(map.getResults(),
                                getAffineDimExpr(axis, op.getContext())) != 1)
      return op.emitOpError("expects parallel axis ")
             << axis << " once in each result";
  auto shape = llvm::map_to_vector(map.getResults(), [&](AffineExpr index) {
    return asAxis(index) ? op.getStaticExtents()[*asAxis(index)] : 1;
  });
  if (Type computed = RankedTensorType::get(shape, type.getElementType());
      computed != type)
    return op.emitOpError("computes ") << computed << ", not " << type;
  return success();
}

template <typename OpT>
static LogicalResult verifyStage(OpT op, ValueRange postInputs,
                                 ValueRange buffers, Region *post) {
  // (C1)
  if (failed(verifyExtents(op, op.getStaticExtents(), op.getDynamicExtents())))
    return failure();
  if (op.getReductions().size() != op.getStaticExtents().size())
    return op.emitOpError("expects one reduction flag for each axis");
  if (buffers.empty() == op.getResults().empty())
    return op.emitOpError("expects either results or memrefs in its outs");

  ValueRange outputs = buffers.empty() ? ValueRange(op.getResults()) : buffers;
  SmallVector<Type> accessed =
      joinTypes(op.getInputs().getTypes(), op.getInits().getTypes(),
                postInputs.getTypes(), outputs.getTypes());
  if (op.getMaps().size() != accessed.size() ||
      op.getFills().size() != accessed.size())
    return op.emitOpError("expects a map and a fill for each of its ")
           << accessed.size() << " accesses";
  for (auto [number, type] : llvm::enumerate(accessed)) {
    AffineMap map = cast<AffineMapAttr>(op.getMaps()[number]).getValue();
    Attribute fill = op.getFills()[number];
    bool isOutput = number + outputs.size() >= accessed.size();
    if (isOutput && !isa<UnitAttr>(fill))
      return op.emitOpError("cannot pad an output");
    if (failed(
            verifyAccess(op, type, map, fill, number < op.getInputs().size())))
      return failure();
    if (isOutput && buffers.empty() &&
        failed(verifyResult(op, cast<ShapedType>(type), map)))
      return failure();
  }

  // (C6)
  bool reduces = llvm::is_contained(op.getReductions(), true);
  if (reduces == op.getCombine().empty() || reduces == op.getInits().empty())
    return op.emitOpError("expects initial values and a combiner exactly if it "
                          "has a reduction axis");
  // (C7), (C8)
  SmallVector<Type> axes(op.getReductions().size(),
                         IndexType::get(op.getContext()));
  SmallVector<Type> results = elementTypes(outputs);
  SmallVector<Type> totals = reduces ? elementTypes(op.getInits())
                             : post  ? elementTypes(yieldedBy(op.getMap()))
                                     : results;
  if (failed(verifyScalarBody(op.getMap(), "map body",
                              joinTypes(axes, elementTypes(op.getInputs())),
                              totals)))
    return failure();
  if (reduces && failed(verifyScalarBody(op.getCombine(), "combiner",
                                         joinTypes(totals, totals), totals)))
    return failure();
  if (!post && (totals != results || !postInputs.empty()))
    return op.emitOpError("needs an epilogue to make (")
           << results << ") from (" << totals << ")";
  if (!post)
    return success();
  if (failed(verifyScalarBody(*post, "epilogue",
                              joinTypes(axes, totals, elementTypes(postInputs)),
                              results)))
    return failure();
  // (C4)
  for (auto [axis, reduced] : llvm::enumerate(op.getReductions()))
    if (reduced && !post->getArgument(axis).use_empty())
      return op.emitOpError("uses reduction axis ")
             << axis << " outside its map body";
  return success();
}

LogicalResult MapReduceOp::verifyRegions() {
  if (llvm::any_of(getOperandTypes(), llvm::IsaPred<MemRefType>))
    return emitOpError("takes no memrefs; refold.map_reduce_post does");
  return verifyStage(*this, {}, {}, nullptr);
}

/// (C10)
static LogicalResult verifyThreads(MapReducePostOp op, ScheduleAttr schedule) {
  int64_t rank = op.getReductions().size();
  ArrayRef<int64_t> steps = schedule.getUnroll();
  if (std::ssize(steps) != rank || llvm::any_of(steps, [](int64_t step) {
        return step > 1 << 16 || !llvm::isPowerOf2_64(step);
      }))
    return op.emitOpError("expects a step for each axis, which is a power of "
                          "two up to 65536");
  size_t bits = schedule.getThreads().size();
  if (bits < 5 || bits > 10 || schedule.getStrides().size() != bits)
    return op.emitOpError("expects an axis and a stride for 5 to 10 bits of a "
                          "thread's number");
  DenseSet<std::pair<int64_t, int64_t>> taken;
  for (auto [axis, stride] :
       llvm::zip(schedule.getThreads(), schedule.getStrides()))
    if (axis != -1 &&
        (axis < 0 || axis >= rank || !llvm::isPowerOf2_64(stride) ||
         stride >= steps[axis] || !taken.insert({axis, stride}).second))
      return op.emitOpError("cannot move threads by ")
             << stride << " along axis " << axis;
  ArrayRef<int64_t> matrix = schedule.getMatrix();
  if (!matrix.empty() &&
      (matrix.size() != 3 || llvm::any_of(matrix, [&](int64_t axis) {
         return axis < 0 || axis >= rank;
       })))
    return op.emitOpError("expects three axes for the matrix unit");
  return success();
}

LogicalResult MapReducePostOp::verifyRegions() {
  if (failed(verifyStage(*this, getPostInputs(), getOutputs(),
                         getPost().empty() ? nullptr : &getPost())))
    return failure();
  // (C9)
  ScheduleAttr schedule = getScheduleAttr();
  int64_t rank = getReductions().size();
  if (schedule && (schedule.getVector() < -1 || schedule.getVector() >= rank))
    return emitOpError("has no axis ")
           << schedule.getVector() << " to vectorize";
  if (schedule && !schedule.getThreads().empty())
    return verifyThreads(*this, schedule);
  if (schedule && (std::ssize(schedule.getUnroll()) != rank ||
                   llvm::any_of(schedule.getUnroll(),
                                [](int64_t n) { return n < 1 || n > 64; })))
    return emitOpError("expects an unroll factor from 1 to 64 for each axis");
  return success();
}

LogicalResult MapReduceOp::canonicalize(MapReduceOp op,
                                        PatternRewriter &rewriter) {
  auto full = MapReducePostOp::create(
      rewriter, op.getLoc(), op.getResultTypes(), op.getStaticExtents(),
      op.getDynamicExtents(), op.getReductions(), op.getSymbols(), op.getMaps(),
      op.getFills(), op.getLicence(), op.getPinned(), op.getWide(),
      op.getInputs(), op.getInits(),
      /*post_inputs=*/{}, /*outputs=*/{}, /*schedule=*/nullptr);
  for (auto [from, to] : llvm::zip(op->getRegions(), full->getRegions()))
    rewriter.inlineRegionBefore(from, to, to.end());
  rewriter.replaceOp(op, full);
  return success();
}

void MapReducePostOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  unsigned firstOutput = getNumOperands() - getOutputs().size();
  for (OpOperand &operand : getOperation()->getOpOperands()) {
    if (operand.getOperandNumber() >= firstOutput)
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
    else if (isa<MemRefType>(operand.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
  }
  walk([&](memref::LoadOp load) {
    effects.emplace_back(MemoryEffects::Read::get(), &load.getMemrefMutable());
  });
}
