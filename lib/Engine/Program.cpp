//===- Program.cpp - A parsed source --------------------------------------===//

#include "Program.h"
#include "FrontEnds.h"

#include "refold/Analysis/InputLimits.h"
#include "refold/Conversion/Raise.h"
#include "refold/Dialect/Refold/Preparation.h"
#include "refold/Engine/Failure.h"
#include "refold/Pipelines/Pipelines.h"
#include "refold/Support/StableHlo.h"
#include "refold/Support/Vectors.h"

#include "mlir/InitAllPasses.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace refold;
using engine::ElementType;
using engine::Program;
using llvm::Expected;

static DialectRegistry createRegistry() {
  DialectRegistry registry;
  refold::registerDialects(registry);
  refold::registerStableHloControl(registry);
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  return registry;
}

// A context's own threads would not survive a fork.
Program::Program(StringRef filename)
    : filename(filename),
      context(createRegistry(), MLIRContext::Threading::DISABLED) {
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(
      [this](Diagnostic &diagnostic) { record(diagnostic); });
  collectRemarks(context, [this](Location loc, Remark remark) {
    remarks.push_back(place(loc, std::move(remark)));
  });
}

Expected<std::unique_ptr<Program>> Program::parse(const Source &source) {
  // MLIR's registry has no lock, so it is whole before any thread reads it.
  static std::once_flag once;
  std::call_once(once, [] {
    // A tool that times candidates has registered them already.
    if (!PassInfo::lookup("cse"))
      registerAllPasses();
    refold::registerPasses();
  });

  std::unique_ptr<Program> program(new Program(source.filename));
  if (failed(program->read(source.bytes)) ||
      failed(program->chooseEntry(source.entry)))
    return program->takeError();
  // A call that is not understood would count as a write to every argument.
  raiseMathCalls(program->getModule());
  if (failed(passBuffersAsTensors(program->entry)) ||
      failed(program->readSignature()))
    return program->takeError();
  return program;
}

//===----------------------------------------------------------------------===//
// Diagnostics
//===----------------------------------------------------------------------===//

std::string engine::PlacedRemark::str() const {
  if (line == 0)
    return filename + ": " + remark.str();
  return llvm::formatv("{0}:{1}:{2}: {3}", filename, line, column,
                       remark.str());
}

engine::PlacedRemark Program::place(Location loc, Remark remark) const {
  auto at = loc->findInstanceOf<FileLineColLoc>();
  if (!at || at.getLine() == 0)
    return {std::move(remark), filename};
  return {std::move(remark), at.getFilename().str(), at.getLine(),
          at.getColumn()};
}

void Program::record(Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() != DiagnosticSeverity::Error) {
    bool warns = diagnostic.getSeverity() == DiagnosticSeverity::Warning;
    Remark remark{warns ? Remark::Verdict::Warning : Remark::Verdict::Note};
    remarks.push_back(
        place(diagnostic.getLocation(), remark << diagnostic.str()));
    return;
  }
  auto add = [&](const Diagnostic &part, StringRef label) {
    errors.push_back(
        place(part.getLocation(), Remark::note(label) << part.str()).str());
  };
  add(diagnostic, "error");
  for (Diagnostic &note : diagnostic.getNotes())
    add(note, "note");
}

llvm::Error Program::takeError() {
  if (errors.empty())
    emitError(UnknownLoc::get(&context), "a pass failed and gave no reason");
  return llvm::make_error<Failure>(Failure::Kind::Compile,
                                   llvm::join(std::exchange(errors, {}), "\n"));
}

//===----------------------------------------------------------------------===//
// The module and its entry
//===----------------------------------------------------------------------===//

namespace {
/// A parser that crashes on a typo has mostly just said where the typo is.
struct ErrorsSoFar : llvm::PrettyStackTraceEntry {
  explicit ErrorsSoFar(const std::vector<std::string> &errors)
      : errors(errors) {}
  void print(raw_ostream &os) const override {
    for (const std::string &error : errors)
      os << error << '\n';
  }

  const std::vector<std::string> &errors;
};
} // namespace

LogicalResult Program::read(StringRef bytes) {
  llvm::SourceMgr manager;
  manager.AddNewSourceBuffer(makeParsable(bytes, filename), SMLoc());
  if (std::optional<llvm::SMDiagnostic> error = findUnreadableText(manager))
    return emitError(FileLineColLoc::get(&context, filename, error->getLineNo(),
                                         error->getColumnNo() + 1),
                     error->getMessage());
  ErrorsSoFar lastWords(errors);
  module = parseSourceFile<ModuleOp>(manager, &context);
  if (module)
    return success(succeeded(checkLimits(*module)) &&
                   succeeded(lowerStableHloControl(*module)) &&
                   succeeded(checkWeights(*module)) &&
                   succeeded(checkVectors(*module)));
  if (StringRef advice = errors.empty() ? "" : adviseOn(errors.front());
      !advice.empty())
    errors = {errors.front(), ("note: " + advice).str()};
  return failure();
}

static std::string listNames(ArrayRef<func::FuncOp> functions) {
  auto getName = [](func::FuncOp function) { return function.getSymName(); };
  return llvm::join(llvm::map_range(functions, getName), ", ");
}

LogicalResult Program::chooseEntry(StringRef name) {
  auto functions = llvm::filter_to_vector(
      module->getOps<func::FuncOp>(),
      [](func::FuncOp function) { return !function.isExternal(); });
  if (functions.empty())
    return module->emitError("there is no func.func to run");

  auto chosen = llvm::filter_to_vector(functions, [&](func::FuncOp function) {
    return name.empty() ? function.isPublic() : function.getSymName() == name;
  });
  if (chosen.empty() && !name.empty())
    return module->emitError()
           << "no function is named '" << name << "'; the functions are "
           << listNames(functions);
  if (chosen.size() != 1)
    return module->emitError()
           << "there are " << chosen.size()
           << " public functions, so name the entry: one of "
           << listNames(chosen.empty() ? functions : chosen);

  for (func::FuncOp function : functions)
    function.setPrivate();
  entry = chosen.front();
  entry.setPublic();
  Preparation::forget(entry);
  return success();
}

static std::optional<ElementType> getElementType(Type type) {
  using Kind = ElementType::Kind;
  if (type.isIndex())
    return ElementType{Kind::Signed, 64};
  if (type.isInteger(1))
    return ElementType{Kind::Bool, 8};
  if (auto real = dyn_cast<FloatType>(type))
    return ElementType::ofFloat(real.getFloatSemantics());
  for (unsigned bits : {8, 16, 32, 64})
    if (type.isInteger(bits))
      return ElementType{
          type.isUnsignedInteger() ? Kind::Unsigned : Kind::Signed, bits};
  return std::nullopt;
}

LogicalResult Program::readSignature() {
  auto convert = [&](TypeRange types, StringRef noun,
                     SmallVectorImpl<TensorSpec> &into) -> LogicalResult {
    for (auto [index, type] : llvm::enumerate(types)) {
      auto tensor = dyn_cast<RankedTensorType>(type);
      std::optional<ElementType> element =
          getElementType(tensor ? tensor.getElementType() : type);
      if (!element || (tensor && tensor.getEncoding()))
        return entry.emitError()
               << noun << " " << index << " has type " << type
               << ", but must be a scalar or a plain ranked tensor or memref "
                  "of f64, f32, f16, bf16, f8E4M3FN, f8E5M2, their FNUZ forms, "
                  "f8E8M0FNU, index, or integers of 1, 8, 16, 32 or 64 bits";
      into.push_back({*element, tensor ? Extents(tensor.getShape()) : Extents(),
                      /*isScalar=*/!tensor});
    }
    return success();
  };
  if (failed(convert(entry.getArgumentTypes(), "input", signature.inputs)))
    return failure();
  for (auto [input, argument] :
       llvm::zip(signature.inputs, entry.getArguments()))
    input.isWeight = isMarked(argument, weightName);
  return convert(entry.getResultTypes(), "output", signature.outputs);
}
