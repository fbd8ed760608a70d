//===- Compilation.h - One trip through the compiler ------------*- C++ -*-===//

#ifndef REFOLD_LIB_ENGINE_COMPILATION_H
#define REFOLD_LIB_ENGINE_COMPILATION_H

#include "Jobs.h"
#include "Program.h"

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace refold::engine {

/// The machine for a kernel's object. For a GPU, that is the host's part.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createHostMachine(const Options &options);

/// Gives the inputs of `entry` the `layouts` of a call, whatever its source
/// says. Without any, all are dense.
void setLayouts(mlir::func::FuncOp entry, const Layouts &layouts);

class Compilation {
public:
  /// Parses `source`. Without `layouts`, all inputs are dense.
  static llvm::Expected<Compilation> start(const Source &source,
                                           const Options &options,
                                           const Layouts &layouts = {});

  /// Takes the program to `phase`, or to `Llvm` if that comes first. A
  /// compilation can be run only once.
  llvm::Error runTo(Phase phase);

  /// Runs it to the end, and generates its code. `suffix` ends the names of the
  /// functions that it exports.
  llvm::Expected<Code> finish(llvm::StringRef suffix = "");

  /// The text of `phase`, once `runTo` has been given it.
  llvm::Expected<std::string> print(Phase phase);

  Program &getProgram() { return *program; }

private:
  explicit Compilation(Options options) : options(std::move(options)) {}

  mlir::LogicalResult runPasses(Phase phase);
  llvm::Error translateDevice();

  Options options;
  /// Only if `autotune` is `timing`.
  std::optional<Source> sourceToTime;
  std::unique_ptr<llvm::TargetMachine> machine, deviceMachine;
  std::unique_ptr<Program> program;
  std::unique_ptr<llvm::LLVMContext> llvmContext;
  std::unique_ptr<llvm::Module> llvmModule, deviceModule;
};

/// Performs `job`, unless its options use the cache and its code is there. Then
/// the source is not even parsed. `machine` is that of `createHostMachine`.
llvm::Expected<Code> findOrCompile(const CompileJob &job,
                                   const llvm::TargetMachine &machine);

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_COMPILATION_H
