//===- RowGroups.cpp - Products whose rows fall into groups ---------------===//

#include "RowGroups.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"

using namespace refold;
using arith::CmpIPredicate;

/// A group with fewer weights than this is not worth a task.
constexpr double leastWeights = 256;

static Expr asIndex(Expr value) {
  ExprPool &pool = *value->pool;
  Type index = IndexType::get(pool.getContext());
  return value->type == index ? value
                              : pool.apply<arith::IndexCastOp>(index, {value});
}

/// The operand of `part` that is data, if it gathers a matrix for each row.
static Expr keyOf(const Stage &stage, Expr part) {
  if (part->kind != ExprKind::Gather)
    return nullptr;
  Expr key = nullptr;
  AxisSet others = 0;
  for (Expr operand : part->operands) {
    if (operand->kind == ExprKind::Index)
      others |= operand->axes;
    else if (std::exchange(key, operand))
      return nullptr;
  }
  bool picksMatrix = (others & stage.parallelAxes()) &&
                     (others & stage.reductionAxes()) &&
                     volumeOf(stage, others) >= leastWeights;
  // A single row has no axis.
  bool hasRows = key->axes || others == stage.allAxes();
  return picksMatrix && hasRows &&
                 !(key->axes & (others | stage.reductionAxes()))
             ? key
             : nullptr;
}

/// Inlines the maps that gather matrices, and the light ones that follow, such
/// as the decoding of narrow weights.
static Expr exposeGathers(const Stage &stage, Expr term) {
  auto isLarge = [&](Expr read) {
    return llvm::popcount(read->axes) > 2 || read->axes == stage.allAxes();
  };
  return replace(term, [&](Expr part) -> Expr {
    if (!part->isRead())
      return nullptr;
    Expr inlined = expand(part, isLarge);
    return anyPart(inlined, [&](Expr e) { return keyOf(stage, e); }) &&
                   !anyPart(inlined, isHeavy)
               ? inlined
               : part;
  });
}

/// c ? t : 0  ->  t
///
/// Returns `c`, or null. What is left of a product rounds as any other does.
static Expr takeMask(Stage &stage) {
  Expr &term = stage.accumulators[0].term;
  if (!term->is<arith::SelectOp>() || term->operands[2]->number() != 0.0)
    return nullptr;
  Expr mask = term->operands[0];
  term = term->operands[1];
  stage.wide &= !term->is<arith::MulFOp>();
  return mask;
}

/// sum_k f(x[r, k], w[e[r], k, n])
static std::optional<RowGroups> matchPicks(OpBuilder &builder, Stage stage) {
  ExprPool &pool = *stage.pool;
  Expr mask = takeMask(stage);
  Expr &term = stage.accumulators[0].term;
  term = exposeGathers(stage, term);
  Exprs accesses = accessesOf(term);
  auto *pick =
      llvm::find_if(accesses, [&](Expr part) { return keyOf(stage, part); });
  if (pick == accesses.end() || stage.axes.size() + 2 > maxAxes)
    return std::nullopt;
  Expr key = keyOf(stage, *pick);
  if (mask && (mask->axes & ~key->axes))
    return std::nullopt;

  AxisSet rowAxes = key->axes ? key->axes : axisBit(stage.axes.size());
  if (!key->axes)
    stage.axes.push_back({builder.getIndexAttr(1)});
  unsigned groupAxis = stage.axes.size();
  unsigned dim = llvm::find((*pick)->operands, key) - (*pick)->operands.begin();
  OpFoldResult groups = extentOf(builder, (*pick)->source, dim);
  // The sort visits each group, which takes as long as this many products.
  constexpr double productsPerGroup = 64;
  if (productsPerGroup * estimate(groups) > volumeOf(stage, stage.allAxes()))
    return std::nullopt;
  stage.axes.push_back({groups});
  term = replacePart(term, key, pool.index(pool.axis(groupAxis)));
  return RowGroups{stage, rowAxes, groupAxis, key,
                   mask ? mask : pool.boolean(true)};
}

/// The axis that `value` counts along, in a type that no extent outgrows.
static std::optional<unsigned> countedAxis(Expr value) {
  if (value->is<arith::IndexCastOp>() &&
      (value->type.isInteger(32) || value->type.isInteger(64)))
    value = value->operands[0];
  return value->kind == ExprKind::Index ? asAxis(value->indices[0])
                                        : std::nullopt;
}

/// sum_r (e[r] == g ? f(x[r, k], y[r, n]) : 0)
static std::optional<RowGroups> matchSums(Stage stage) {
  ExprPool &pool = *stage.pool;
  Expr mask = takeMask(stage);
  if (!mask || !mask->is<arith::CmpIOp>() || !matchContraction(stage))
    return std::nullopt;
  for (unsigned side : {0, 1}) {
    Expr key = mask->operands[side], count = mask->operands[1 - side];
    std::optional<unsigned> axis = countedAxis(count);
    if (!axis || stage.axes[*axis].reduces || !key->axes ||
        (key->axes & stage.parallelAxes()) ||
        mask !=
            compare(CmpIPredicate::eq, mask->operands[0], mask->operands[1]))
      continue;
    Expr groups = pool.index(pool.symbol(stage.axes[*axis].extent));
    return RowGroups{stage, key->axes, *axis, asIndex(key),
                     compare(CmpIPredicate::ult, asIndex(key), groups)};
  }
  return std::nullopt;
}

std::optional<RowGroups> refold::matchRowGroups(OpBuilder &builder,
                                                const Stage &stage) {
  if (!summandOf(stage) || stage.outputs.size() != 1)
    return std::nullopt;
  std::optional<RowGroups> groups = matchPicks(builder, stage);
  if (!groups)
    groups = matchSums(stage);
  if (!groups)
    return std::nullopt;
  // What depends on the row is copied into the order of the groups.
  const Stage &product = groups->product;
  auto cannotMove = [&](Expr part) {
    return (part->axes & groups->rowAxes) && part->source &&
           (part->attribute || part->uses(groups->groupAxis) ||
            part->axes == (product.allAxes() & ~axisBit(groups->groupAxis)));
  };
  if (anyPart({product.terms()[0], product.inits()[0]}, cannotMove))
    return std::nullopt;
  return groups;
}

void refold::separateChoices(RewriterBase &rewriter, StageOp op) {
  constexpr int64_t mostChoices = 16;
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  if (!summandOf(stage) || !mayReorder(stage) || stage.pinned ||
      llvm::has_single_bit(stage.reductionAxes()))
    return;
  rewriter.setInsertionPoint(op);
  Type type = summandOf(stage)->type;
  for (auto [choice, extent] : llvm::enumerate(stage.staticExtents())) {
    if (!stage.axes[choice].reduces || extent < 1 || extent > mostChoices)
      continue;
    Stage each = stage;
    each.axes[choice].reduces = false;
    each.accumulators[0].init = pool.number(type, 0);
    each.outputs = {
        {pool.argument(0, type), each.indicesOf(each.parallelAxes())}};
    std::optional<RowGroups> groups = matchRowGroups(rewriter, each);
    if (!groups || !(groups->rowAxes & axisBit(choice)))
      continue;
    stage.accumulators[0].term = createRead(rewriter, each);
    for (auto [position, axis] : llvm::enumerate(stage.axes))
      if (axis.reduces && position != choice)
        axis.extent = rewriter.getIndexAttr(1);
    stage.replace(rewriter, op);
    return;
  }
}

//===----------------------------------------------------------------------===//
// Scatters
//===----------------------------------------------------------------------===//

static Value beforeCollapse(Value tensor) {
  auto collapse = tensor.getDefiningOp<tensor::CollapseShapeOp>();
  return collapse ? collapse.getSrc() : tensor;
}

/// The constant that fills `tensor`, or null.
static Expr findFill(ExprPool &pool, Value tensor) {
  auto op = beforeCollapse(tensor).getDefiningOp<StageOp>();
  Expr value = op && isElementwise(op) && op.getNumResults() == 1
                   ? Stage(pool, op).values()[0]
                   : nullptr;
  return value && value->isConstant() ? value : nullptr;
}

/// The second formula for the scatter of `terms`, whose first `rowDims`
/// dimensions are the rows.
static std::optional<Stage> sumByGroups(OpBuilder &builder, ExprPool &pool,
                                        ScatterOp op, Value terms,
                                        unsigned rowDims, Expr init) {
  SmallVector<OpFoldResult> shape = extentsOf(builder, terms),
                            extents(llvm::drop_begin(shape, rowDims));
  extents.insert(extents.begin(), extentOf(builder, op.getDest(), 0));
  Stage stage = stageOver(pool, op.getLoc(), extents);
  Indices at(llvm::drop_begin(stage.identity()));
  AffineExpr row = builder.getAffineConstantExpr(0);
  for (unsigned dim : llvm::seq(rowDims)) {
    at.insert(at.begin() + dim, pool.axis(stage.axes.size()));
    row = row * pool.symbol(shape[dim]) + at[dim];
    stage.axes.push_back({shape[dim], /*reduces=*/true});
  }
  Type type = init->type;
  Expr step = liftBody(pool, op.getCombine().front(),
                       {pool.argument(0, type), pool.argument(1, type)})[0];
  if (!isLinear(row) || !step->is<arith::AddFOp>())
    return std::nullopt;

  Expr term = expand(pool.read(terms, at), [&](Expr read) {
    return llvm::popcount(read->axes) == std::ssize(at);
  });
  Expr picks =
      compare(CmpIPredicate::eq, asIndex(pool.read(op.getIndices(), row)),
              pool.index(pool.axis(0)));
  stage.accumulators = {
      {init, select(picks, term, pool.number(type, -0.0)), step}};
  stage.outputs[0].value = pool.argument(0, type);
  stage.licence = terms.getDefiningOp<StageOp>().getLicence();
  return stage;
}

void refold::spellOutGroupSums(RewriterBase &rewriter, ScatterOp op) {
  Value terms = beforeCollapse(op.getValues());
  auto map = terms.getDefiningOp<StageOp>();
  if (op.getAxis() != 0 || op.getCombine().empty() || !map ||
      !isa<FloatType>(op.getType().getElementType()) || !isElementwise(map) ||
      !op.getValues().hasOneUse() || !terms.hasOneUse() ||
      map.getStaticExtents().size() >= maxAxes)
    return;
  auto collapse = op.getValues().getDefiningOp<tensor::CollapseShapeOp>();
  SmallVector<ReassociationIndices> dims;
  if (collapse)
    dims = collapse.getReassociationIndices();
  unsigned rowDims = collapse ? dims[0].size() : 1;

  rewriter.setInsertionPoint(op);
  ExprPool pool(op.getContext());
  Expr fill = findFill(pool, op.getDest());
  std::optional<Stage> stage = sumByGroups(
      rewriter, pool, op, terms, rowDims,
      fill ? fill : pool.number(op.getType().getElementType(), -0.0));
  // Adding the destination last changes the order of the terms.
  if (!stage || !(fill || mayReorder(*stage)) ||
      !matchRowGroups(rewriter, *stage))
    return;

  Value sums = stage->build(rewriter).getResult(0);
  if (collapse) {
    dims[0] = {rowDims - 1};
    for (ReassociationIndices &group : dims)
      for (int64_t &dim : group)
        dim -= rowDims - 1;
    sums = tensor::CollapseShapeOp::create(rewriter, op.getLoc(), sums, dims);
  }
  if (!fill) {
    Stage total = stageLike(rewriter, pool, op.getLoc(), op.getDest());
    total.outputs[0].value = plus(pool.read(op.getDest(), total.identity()),
                                  pool.read(sums, total.identity()));
    sums = total.build(rewriter).getResult(0);
  }
  replaceWithCasts(rewriter, op, sums);
}
