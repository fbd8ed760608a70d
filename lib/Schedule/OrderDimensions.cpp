//===- OrderDimensions.cpp - refold-order-dimensions ----------------------===//
//
// Lanes along a dimension that a window slides on are misaligned, and often too
// many. So a convolution has its channels there, and would transpose whatever
// it stores with the channels first.
//
// The pass moves the channels of a function's own tensors. Its arguments belong
// to the caller, who can ask `chooseInputOrders` how to store them.
//
//===----------------------------------------------------------------------===//

#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"
#include "refold/Machine/MachineModel.h"
#include "refold/Schedule/Schedule.h"
#include "llvm/ADT/EquivalenceClasses.h"

#define GEN_PASS_DEF_ORDERDIMENSIONSPASS
#include "refold/Schedule/Passes.h"

using namespace refold;
using Stages = SmallVector<std::pair<StageOp, Stage>, 0>;

static Stages liftStages(ExprPool &pool, func::FuncOp function) {
  Stages stages;
  function.walk([&](StageOp op) { stages.emplace_back(op, Stage(pool, op)); });
  return stages;
}

namespace {
/// The axes that move a window or a stride, and all that stages tie to them.
class SlidingAxes {
public:
  explicit SlidingAxes(const Stages &stages) {
    SmallVector<Member> seeds;
    for (const auto &[op, stage] : stages) {
      auto tie = [&](Value array, ArrayRef<AffineExpr> indices) {
        for (auto [dim, index] : llvm::enumerate(indices)) {
          AxisSet axes = stage.pool->index(index)->axes;
          bool hasTaps = axes & stage.reductionAxes();
          // A window may slide along an axis that a reshape has split.
          if (!hasTaps && !llvm::has_single_bit(axes))
            continue;
          for (AffineExpr own : stage.indicesOf(axes & stage.parallelAxes())) {
            unsigned axis = *asAxis(own);
            classes.unionSets({op, axis}, {array.getAsOpaquePointer(), dim});
            if (hasTaps || (stage.reduces() && coefficientOf(index, axis) > 1))
              seeds.emplace_back(op, axis);
          }
        }
      };
      for (Expr read : readsOf(stage.roots()))
        tie(read->source, read->indices);
      for (auto [result, output] : llvm::zip(op->getResults(), stage.outputs))
        tie(result, output.indices);
    }
    for (Member seed : seeds)
      sliding.insert(classes.getLeaderValue(seed));
  }

  bool contains(StageOp op, unsigned axis) const {
    auto leader = classes.findLeader({op, axis});
    return leader != classes.member_end() && sliding.contains(*leader);
  }

private:
  /// An axis of a stage, or a dimension of an array.
  using Member = std::pair<const void *, unsigned>;
  llvm::EquivalenceClasses<Member> classes;
  DenseSet<Member> sliding;
};
} // namespace

/// For each tensor that changes, the dimension that becomes its last.
using Moves = DenseMap<Value, unsigned>;

/// The axis that a filter adds, or else the last of an operand that has moved,
/// or that came with its channels last.
static std::optional<unsigned> findChannels(const Stage &stage, unsigned last,
                                            const Moves &moves) {
  if (std::optional<Contraction> product = matchContraction(stage)) {
    AxisSet other =
        product->rows & axisBit(last) ? product->columns : product->rows;
    if (llvm::has_single_bit(other))
      return llvm::countr_zero(other);
  }
  for (Expr read : readsOf(stage.roots()))
    if (auto move = moves.find(read->source); move != moves.end())
      return asAxis(read->indices[move->second]);
  for (Expr read : readsOf(stage.roots()))
    if (read->uses(last) && !read->indices.back().isFunctionOfDim(last))
      return asAxis(read->indices.back());
  return std::nullopt;
}

static Moves chooseMoves(const Stages &stages, int64_t lanes) {
  SlidingAxes sliding(stages);
  Moves moves;
  for (const auto &[op, stage] : stages) {
    ArrayRef<AffineExpr> dims = stage.outputs[0].indices;
    if (op->getNumResults() != 1 || dims.empty() ||
        !llvm::all_of(op->getUsers(), llvm::IsaPred<StageOp>))
      continue;
    std::optional<unsigned> last = asAxis(dims.back());
    if (!last || !sliding.contains(op, *last))
      continue;
    std::optional<unsigned> channels = findChannels(stage, *last, moves);
    if (!channels || stage.axes[*channels].reduces ||
        sliding.contains(op, *channels) ||
        estimate(stage.axes[*channels].extent) < lanes)
      continue;
    moves[op->getResult(0)] =
        llvm::find(dims, stage.pool->axis(*channels)) - dims.begin();
  }
  return moves;
}

template <typename Range>
static Range withLast(Range range, unsigned position) {
  std::rotate(range.begin() + position, range.begin() + position + 1,
              range.end());
  return range;
}

/// If a filter slides along the last dimension of `image`, the channels are the
/// last dimension along which the filter varies too.
static std::optional<unsigned> findInputChannels(StageOp op, Expr image,
                                                 Expr filter,
                                                 const SlidingAxes &sliding) {
  auto ownAxes = [&](AffineExpr index) {
    return image->pool->index(index)->axes & ~filter->axes;
  };
  AxisSet last = image->indices.empty() ? 0 : ownAxes(image->indices.back());
  if (last && sliding.contains(op, llvm::countr_zero(last)))
    for (unsigned dim : llvm::reverse(llvm::seq(image->indices.size())))
      if (!ownAxes(image->indices[dim]))
        return dim;
  return std::nullopt;
}

SmallVector<SmallVector<unsigned>>
refold::chooseInputOrders(func::FuncOp function) {
  ExprPool pool(function.getContext());
  Stages stages = liftStages(pool, function);
  SlidingAxes sliding(stages);
  Moves moves;
  for (const auto &[op, stage] : stages)
    if (Exprs reads = readsOf(stage.terms()); reads.size() == 2)
      for (unsigned image : {0, 1})
        if (auto dim =
                findInputChannels(op, reads[image], reads[1 - image], sliding))
          moves.try_emplace(reads[image]->source, *dim);
  return llvm::map_to_vector(function.getArguments(), [&](Value input) {
    auto type = dyn_cast<RankedTensorType>(input.getType());
    auto order =
        llvm::to_vector(llvm::seq<unsigned>(type ? type.getRank() : 0));
    return moves.contains(input) ? withLast(order, moves[input]) : order;
  });
}

/// A loop's state has the order of the axes, so those follow the output.
static void moveOutput(Stage &stage, unsigned dim) {
  Indices dims = withLast(stage.outputs[0].indices, dim);
  stage.outputs[0].indices = dims;
  llvm::erase_if(dims, [](AffineExpr index) { return !asAxis(index); });
  dims.append(stage.indicesOf(stage.reductionAxes()));
  SmallVector<Axis> axes;
  Indices renamed = stage.identity();
  for (AffineExpr old : dims) {
    renamed[*asAxis(old)] = stage.pool->axis(axes.size());
    axes.push_back(stage.axes[*asAxis(old)]);
  }
  stage.reindex(axes, renamed);
  stage.schedule = nullptr;
}

/// The tensor of which `stage` is a plain copy, or null. A transposition turns
/// into one when its operand moves.
static Value findOriginal(OpBuilder &builder, const Stage &stage) {
  const Output &output = stage.outputs[0];
  if (stage.reduces() || stage.outputs.size() != 1 || output.buffer ||
      !output.value->isRead() || output.value->indices != output.indices)
    return nullptr;
  Value source = output.value->source;
  for (auto [index, extent] :
       llvm::zip_equal(output.indices, extentsOf(builder, source)))
    if (!asAxis(index) || stage.axes[*asAxis(index)].extent != extent)
      return nullptr;
  return source;
}

namespace {
struct OrderDimensions
    : refold::impl::OrderDimensionsPassBase<OrderDimensions> {
  void runOnOperation() override {
    ExprPool pool(&getContext());
    Stages stages = liftStages(pool, getOperation());
    Moves moves =
        chooseMoves(stages, MachineModel::of(getOperation())->getLanes());

    IRRewriter rewriter(&getContext());
    llvm::MapVector<Value, Value> moved;
    for (StageOp op : llvm::make_first_range(stages)) {
      auto own = op.getNumResults() ? moves.find(op.getResult(0)) : moves.end();
      if (own == moves.end() &&
          llvm::none_of(op.getOperands(),
                        [&](Value input) { return moved.contains(input); }))
        continue;
      // Its operands may have been replaced since it was lifted.
      ExprPool scratch(&getContext());
      Stage stage(scratch, op);
      stage.rewrite([&](Expr root) {
        return replace(root, [&](Expr part) -> Expr {
          Value source = part->isRead() ? moved.lookup(part->source) : Value();
          if (!source)
            return nullptr;
          return scratch.read(source,
                              withLast(part->indices, moves[part->source]),
                              part->attribute);
        });
      });
      rewriter.setInsertionPoint(op);
      if (own == moves.end()) {
        if (Value original = findOriginal(rewriter, stage))
          replaceWithCasts(rewriter, op, original);
        else
          stage.replace(rewriter, op);
        continue;
      }
      moveOutput(stage, own->second);
      moved[op.getResult(0)] = stage.build(rewriter).getResult(0);
    }
    for (Value old : llvm::reverse(llvm::make_first_range(moved)))
      rewriter.eraseOp(old.getDefiningOp());
  }
};
} // namespace
