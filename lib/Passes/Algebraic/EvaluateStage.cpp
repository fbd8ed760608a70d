//===- EvaluateStage.cpp - Running a stage on constants -------------------===//

#include "Evaluate.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Constants.h"

using namespace refold;

/// Steps to the next point along `axes`. After the last it is back at the
/// first.
static bool advance(MutableArrayRef<int64_t> point, ArrayRef<int64_t> extents,
                    AxisSet axes) {
  for (unsigned axis : llvm::reverse(llvm::seq<unsigned>(point.size()))) {
    if (!(axes & axisBit(axis)))
      continue;
    if (++point[axis] < extents[axis])
      return true;
    point[axis] = 0;
  }
  return false;
}

namespace {
/// Null stands for a value that is not known.
class Interpreter {
public:
  explicit Interpreter(const Stage &stage)
      : point(stage.axes.size()), builder(stage.loc.getContext()) {
    builder.setInsertionPointToEnd(&scratch);
  }

  /// Nothing unless all of `roots` are known.
  std::optional<SmallVector<Attribute>> run(ArrayRef<Expr> roots,
                                            ArrayRef<Attribute> arguments) {
    DenseMap<Expr, Attribute> values;
    auto valuesOf = [&](ArrayRef<Expr> parts) {
      return llvm::map_to_vector(parts,
                                 [&](Expr e) { return values.lookup(e); });
    };
    bool isKnown = true;
    walk(roots, [&](Expr part) {
      if (!isKnown)
        return;
      Attribute value = part->kind == ExprKind::Argument
                            ? arguments[part->position]
                            : run(part, valuesOf(part->operands));
      values[part] = value;
      isKnown = bool(value);
    });
    return isKnown ? std::optional(valuesOf(roots)) : std::nullopt;
  }

  std::optional<SmallVector<int64_t>> indicesAt(ArrayRef<AffineExpr> indices) {
    SmallVector<AffineExpr> axes =
        getAffineConstantExprs(point, builder.getContext());
    SmallVector<int64_t> numbers;
    for (AffineExpr index : indices) {
      auto constant = dyn_cast<AffineConstantExpr>(index.replaceDims(axes));
      if (!constant)
        return std::nullopt;
      numbers.push_back(constant.getValue());
    }
    return numbers;
  }

  SmallVector<int64_t> point;

private:
  Attribute run(Expr part, ArrayRef<Attribute> operands) {
    if (part->isConstant())
      return part->attribute;
    if (part->kind == ExprKind::Apply)
      return apply(part, operands);
    if (part->kind == ExprKind::Gather)
      return read(part, llvm::map_to_vector(operands, [](Attribute index) {
                    return cast<IntegerAttr>(index).getInt();
                  }));
    std::optional<SmallVector<int64_t>> indices = indicesAt(part->indices);
    if (!indices || part->kind == ExprKind::Outside)
      return {};
    return part->isRead() ? read(part, *indices)
                          : builder.getIndexAttr(indices->front());
  }

  Attribute read(Expr part, ArrayRef<int64_t> indices) {
    ElementsAttr array;
    if (!matchPattern(part->source, m_Constant(&array)))
      return {};
    for (auto [index, size] :
         llvm::zip(indices, array.getShapedType().getShape()))
      if (index < 0 || index >= size)
        return part->attribute;
    return isa<DenseElementsAttr>(array) || isStored(array)
               ? elementOf(array, indices)
               : Attribute();
  }

  /// Asks an op whose operands are plain arguments.
  Attribute apply(Expr part, ArrayRef<Attribute> operands) {
    Operation *&op = ops[part];
    if (!op) {
      Location loc = builder.getUnknownLoc();
      SmallVector<Value> arguments;
      for (Expr operand : part->operands)
        arguments.push_back(scratch.addArgument(operand->type, loc));
      op = createApply(builder, loc, part, part->type, arguments)
               .getDefiningOp();
    }
    SmallVector<OpFoldResult> results = algebraic::evaluate(op, operands);
    if (results.empty())
      return {};
    for (auto [operand, value] : llvm::zip(op->getOperands(), operands))
      if (results.front() == OpFoldResult(operand))
        return value;
    return dyn_cast<Attribute>(results.front());
  }

  Block scratch;
  OpBuilder builder;
  DenseMap<Expr, Operation *> ops;
};
} // namespace

/// The outputs of `stage` at the interpreter's point of the parallel axes.
static std::optional<SmallVector<Attribute>> runPoint(Interpreter &interpreter,
                                                      const Stage &stage) {
  SmallVector<int64_t> extents = stage.staticExtents();
  Exprs combiners;
  for (const Accumulator &accumulator : stage.accumulators)
    combiners.push_back(accumulator.combine);

  auto state = interpreter.run(stage.inits(), {});
  bool hasTerm = stage.reduces() && !llvm::is_contained(extents, 0);
  for (; state && hasTerm;
       hasTerm = advance(interpreter.point, extents, stage.reductionAxes())) {
    auto terms = interpreter.run(stage.terms(), {});
    if (!terms)
      return std::nullopt;
    state->append(*terms);
    state = interpreter.run(combiners, *state);
  }
  return state ? interpreter.run(stage.values(), *state) : std::nullopt;
}

SmallVector<OpFoldResult> algebraic::evaluate(StageOp op, int64_t maxPoints) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  SmallVector<int64_t> extents = stage.staticExtents();
  int64_t points = 1;
  for (int64_t extent : extents) {
    if (extent < 0 || extent > maxPoints / points)
      return {};
    points *= std::max<int64_t>(extent, 1);
  }

  SmallVector<ShapedType> types;
  SmallVector<SmallVector<Attribute>> tables;
  for (Type type : op->getResultTypes()) {
    types.push_back(cast<ShapedType>(type));
    if (!types.back().hasStaticShape() || types.back().getNumElements() == 0)
      return {};
    tables.emplace_back(types.back().getNumElements());
  }

  Interpreter interpreter(stage);
  do {
    std::optional<SmallVector<Attribute>> values = runPoint(interpreter, stage);
    if (!values)
      return {};
    for (auto [table, type, output, value] :
         llvm::zip(tables, types, stage.outputs, *values))
      table[linearize(*interpreter.indicesAt(output.indices),
                      computeStrides(type.getShape()))] = value;
  } while (advance(interpreter.point, extents, stage.parallelAxes()));

  SmallVector<OpFoldResult> results;
  for (auto [type, table] : llvm::zip(types, tables))
    results.push_back(DenseElementsAttr::get(type, table));
  return results;
}
