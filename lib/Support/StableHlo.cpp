//===- StableHlo.cpp - The loops and branches that JAX leaves -------------===//

#include "refold/Support/StableHlo.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/OpImplementation.h"

using namespace mlir;

constexpr StringLiteral advice =
    "is no linalg, so run the passes chlo-legalize-to-stablehlo and "
    "stablehlo-legalize-to-linalg; of the ops that they leave, Refold "
    "reads only while, case and if";

static ParseResult parseReturn(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<Type> types;
  return failure(parser.parseOperandList(operands) ||
                 parser.parseOptionalColonTypeList(types) ||
                 parser.resolveOperands(operands, types, parser.getNameLoc(),
                                        state.operands));
}

/// stablehlo.while(%x = %init) : type cond { ... } do { ... }
static ParseResult parseWhile(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<OpAsmParser::UnresolvedOperand> inits;
  if (parser.parseAssignmentList(arguments, inits) ||
      parser.parseOptionalColonTypeList(state.types) ||
      parser.resolveOperands(inits, state.types, parser.getNameLoc(),
                             state.operands) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  for (auto [argument, type] : llvm::zip(arguments, state.types))
    argument.type = type;
  return failure(parser.parseKeyword("cond") ||
                 parser.parseRegion(*state.addRegion(), arguments) ||
                 parser.parseKeyword("do") ||
                 parser.parseRegion(*state.addRegion(), arguments));
}

static ParseResult refuse(OpAsmParser &parser, OperationState &) {
  return parser.emitError(parser.getNameLoc(), advice);
}

namespace {
struct ControlDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ControlDialect)

  explicit ControlDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<ControlDialect>()) {
    allowUnknownOperations();
  }
  static StringRef getDialectNamespace() { return "stablehlo"; }

  std::optional<ParseOpHook>
  getParseOperationHook(StringRef name) const override {
    return ParseOpHook(name == "stablehlo.while"    ? parseWhile
                       : name == "stablehlo.return" ? parseReturn
                                                    : refuse);
  }
  Attribute parseAttribute(DialectAsmParser &parser, Type) const override {
    parser.emitError(parser.getNameLoc(), "the op with this attribute ")
        << advice;
    return nullptr;
  }
};
} // namespace

void refold::registerStableHloControl(DialectRegistry &registry) {
  registry.insert<ControlDialect>();
}

static bool isScalar(ValueRange values, unsigned width) {
  return values.size() == 1 &&
         values[0].getType() ==
             RankedTensorType::get(
                 {}, IntegerType::get(values[0].getContext(), width));
}

/// Whether `region` is one block, which takes `arguments` and returns.
static bool isBody(Region &region, TypeRange arguments) {
  return region.hasOneBlock() && !region.front().empty() &&
         region.front().getArgumentTypes() == arguments &&
         region.front().back().getName().getStringRef() == "stablehlo.return";
}

/// Moves the body of `from` into `to`, where it ends with a yield.
static void moveBody(RewriterBase &rewriter, Region &from, Region &to) {
  to.takeBody(from);
  Operation *exit = &to.front().back();
  rewriter.setInsertionPoint(exit);
  rewriter.replaceOpWithNewOp<scf::YieldOp>(exit, exit->getOperands());
}

static LogicalResult lowerWhile(RewriterBase &rewriter, Operation *op) {
  TypeRange types = op->getOperandTypes();
  if (op->getNumRegions() != 2 || types != op->getResultTypes() ||
      !isBody(op->getRegion(0), types) || !isBody(op->getRegion(1), types) ||
      !isScalar(op->getRegion(0).front().back().getOperands(), 1) ||
      op->getRegion(1).front().back().getOperandTypes() != types)
    return op->emitOpError(
        "expects a condition and a body that take its operands");
  auto loop =
      scf::WhileOp::create(rewriter, op->getLoc(), types, op->getOperands());
  moveBody(rewriter, op->getRegion(1), loop.getAfter());
  loop.getBefore().takeBody(op->getRegion(0));
  Operation *exit = &loop.getBeforeBody()->back();
  rewriter.setInsertionPoint(exit);
  rewriter.replaceOpWithNewOp<scf::ConditionOp>(
      exit,
      tensor::ExtractOp::create(rewriter, exit->getLoc(), exit->getOperand(0),
                                ValueRange()),
      loop.getBeforeArguments());
  rewriter.replaceOp(op, loop);
  return success();
}

/// An index out of range takes the last branch.
static LogicalResult lowerBranch(RewriterBase &rewriter, Operation *op,
                                 bool isIf) {
  Location loc = op->getLoc();
  MutableArrayRef<Region> branches = op->getRegions();
  auto fits = [&](Region &branch) {
    return isBody(branch, {}) &&
           branch.front().back().getOperandTypes() == op->getResultTypes();
  };
  if (!isScalar(op->getOperands(), isIf ? 1 : 32) || branches.empty() ||
      (isIf && branches.size() != 2) || !llvm::all_of(branches, fits))
    return op->emitOpError(
        "expects a scalar, and branches that return its results");

  Value choice =
      tensor::ExtractOp::create(rewriter, loc, op->getOperand(0), ValueRange());
  auto create = [&](auto &self, unsigned number) -> ValueRange {
    if (branches.size() == 1) {
      auto region =
          scf::ExecuteRegionOp::create(rewriter, loc, op->getResultTypes());
      moveBody(rewriter, branches[0], region.getRegion());
      return region.getResults();
    }
    Value test = arith::CmpIOp::create(
        rewriter, loc, arith::CmpIPredicate::eq, choice,
        arith::ConstantIntOp::create(rewriter, loc, choice.getType(),
                                     isIf ? -1 : int64_t(number)));
    auto branch =
        scf::IfOp::create(rewriter, loc, op->getResultTypes(), test,
                          /*addThenBlock=*/false, /*addElseBlock=*/false);
    moveBody(rewriter, branches[number], branch.getThenRegion());
    if (number + 2 == branches.size()) {
      moveBody(rewriter, branches.back(), branch.getElseRegion());
    } else {
      Block *rest = rewriter.createBlock(&branch.getElseRegion());
      ValueRange results = self(self, number + 1);
      rewriter.setInsertionPointToEnd(rest);
      scf::YieldOp::create(rewriter, loc, results);
    }
    return branch.getResults();
  };
  rewriter.replaceOp(op, create(create, 0));
  return success();
}

LogicalResult refold::lowerStableHloControl(Operation *root) {
  IRRewriter rewriter(root->getContext());
  WalkResult walk = root->walk([&](Operation *op) -> WalkResult {
    StringRef name = op->getName().getStringRef();
    if (!name.consume_front("stablehlo."))
      return success();
    // The op around it replaces it.
    if (name == "return" && op == &op->getBlock()->back() &&
        op->getParentOp()->getDialect() == op->getDialect())
      return success();
    root->getContext()
        ->loadDialect<arith::ArithDialect, scf::SCFDialect,
                      tensor::TensorDialect>();
    rewriter.setInsertionPoint(op);
    if (name == "while")
      return lowerWhile(rewriter, op);
    if (name == "case" || name == "if")
      return lowerBranch(rewriter, op, name == "if");
    return op->emitOpError(advice);
  });
  return failure(walk.wasInterrupted());
}
