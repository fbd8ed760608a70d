//===- Compile.cpp - From a source program to an object -------------------===//

#include "Steps.h"
#include "refold/Reference/Evaluator.h"
#include "refold/Support/Llvm.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace refold;
using namespace refold::reference;

/// LLVM's loop passes take a time that is quadratic in the loops of a function,
/// and a program has a nest for each op. So each nest gets its own function.
constexpr StringLiteral llvmPasses =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-simplify),"
    "loop-extract,"
    "function(loop-mssa(loop-rotate,licm),loop-vectorize,simplifycfg)";

static size_t getElementBytes(Type tensor) {
  Type element = cast<TensorType>(tensor).getElementType();
  return element.isIndex()
             ? sizeof(int64_t)
             : llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
}

std::optional<Code> reference::compile(func::FuncOp entry, bool widen) {
  entry.getContext()
      ->loadDialect<bufferization::BufferizationDialect, cf::ControlFlowDialect,
                    linalg::LinalgDialect, math::MathDialect,
                    scf::SCFDialect>();
  auto module = entry->getParentOfType<ModuleOp>();
  FunctionType sourceType = entry.getFunctionType();
  if (failed(generalize(module)) || failed(retype(module, widen)))
    return std::nullopt;

  Code code;
  func::FuncOp adapter = addAdapter(entry, sourceType);
  StringAttr name = adapter.getSymNameAttr();
  for (Type type : adapter.getArgumentTypes())
    code.inputRanks.push_back(cast<TensorType>(type).getRank());
  for (Type type : adapter.getResultTypes())
    code.resultTypes.push_back(
        {cast<TensorType>(type).getRank(), getElementBytes(type)});

  FailureOr<std::vector<std::string>> complaints = lower(module);
  if (failed(complaints))
    return std::nullopt;
  code.complaints = std::move(*complaints);

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, context);
  if (!translated)
    return std::nullopt;
  addPackedEntry(*translated->getFunction(name), packedEntry);
  auto optimize = [&](llvm::TargetMachine &machine) {
    runLlvmPasses(*translated, machine, llvmPasses);
    return llvm::Error::success();
  };
  if (llvm::Error error =
          compileForHost(*translated, llvm::CodeGenOptLevel::Default, optimize)
              .moveInto(code.object)) {
    module.emitError(llvm::toString(std::move(error)));
    return std::nullopt;
  }
  return code;
}
