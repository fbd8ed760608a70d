//===- MathCalls.cpp - Calls of C's math library --------------------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Conversion/Raise.h"

using namespace mlir;

namespace {
struct MathFunction {
  /// The name for `double`. That for `float` adds an f.
  StringLiteral name;
  StringLiteral op;
  unsigned arity = 1;
};
} // namespace

constexpr MathFunction functions[] = {
    {"acos", "math.acos"},        {"acosh", "math.acosh"},
    {"asin", "math.asin"},        {"asinh", "math.asinh"},
    {"atan", "math.atan"},        {"atan2", "math.atan2", 2},
    {"atanh", "math.atanh"},      {"cbrt", "math.cbrt"},
    {"ceil", "math.ceil"},        {"copysign", "math.copysign", 2},
    {"cos", "math.cos"},          {"cosh", "math.cosh"},
    {"erf", "math.erf"},          {"erfc", "math.erfc"},
    {"exp", "math.exp"},          {"exp2", "math.exp2"},
    {"expm1", "math.expm1"},      {"fabs", "math.absf"},
    {"floor", "math.floor"},      {"fma", "math.fma", 3},
    {"fmax", "arith.maxnumf", 2}, {"fmin", "arith.minnumf", 2},
    {"fmod", "arith.remf", 2},    {"log", "math.log"},
    {"log10", "math.log10"},      {"log1p", "math.log1p"},
    {"log2", "math.log2"},        {"nearbyint", "math.roundeven"},
    {"pow", "math.powf", 2},      {"rint", "math.roundeven"},
    {"round", "math.round"},      {"sin", "math.sin"},
    {"sinh", "math.sinh"},        {"sqrt", "math.sqrt"},
    {"tan", "math.tan"},          {"tanh", "math.tanh"},
    {"trunc", "math.trunc"},
};

/// Null unless `call` has the name and the type of one of `functions`.
static const MathFunction *findFunction(func::CallOp call) {
  if (call.getNumResults() != 1)
    return nullptr;
  Type type = call.getType(0);
  StringRef name = call.getCallee();
  if (!(type.isF64() || (type.isF32() && name.consume_back("f"))) ||
      llvm::count(call.getOperandTypes(), type) != call.getNumOperands())
    return nullptr;
  for (const MathFunction &function : functions)
    if (function.name == name && function.arity == call.getNumOperands())
      return &function;
  return nullptr;
}

void refold::raiseMathCalls(ModuleOp module) {
  module.getContext()->loadDialect<arith::ArithDialect, math::MathDialect>();
  SymbolTableCollection symbols;
  module.walk([&](func::CallOp call) {
    const MathFunction *function = findFunction(call);
    if (!function ||
        !cast<func::FuncOp>(call.resolveCallableInTable(&symbols)).isExternal())
      return;
    IRRewriter rewriter(call);
    rewriter.replaceOp(
        call,
        rewriter.create(call.getLoc(), rewriter.getStringAttr(function->op),
                        call.getOperands(), call.getResultTypes()));
  });
}
