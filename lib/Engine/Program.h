//===- Program.h - A parsed source ------------------------------*- C++ -*-===//

#ifndef REFOLD_LIB_ENGINE_PROGRAM_H
#define REFOLD_LIB_ENGINE_PROGRAM_H

#include "refold/Engine/Source.h"
#include "refold/Engine/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace refold::engine {

/// A module whose only public function is the entry, in a context of its own,
/// with all that the passes have said about it.
class Program {
public:
  static llvm::Expected<std::unique_ptr<Program>> parse(const Source &source);

  mlir::ModuleOp getModule() { return *module; }
  /// Valid until a pass has run.
  mlir::func::FuncOp getEntry() { return entry; }
  const Signature &getSignature() const { return signature; }

  Remarks takeRemarks() { return std::move(remarks); }
  /// The errors that have been emitted, as one.
  llvm::Error takeError();

private:
  explicit Program(llvm::StringRef filename);

  PlacedRemark place(mlir::Location loc, Remark remark) const;
  void record(mlir::Diagnostic &diagnostic);
  mlir::LogicalResult read(llvm::StringRef bytes);
  mlir::LogicalResult chooseEntry(llvm::StringRef name);
  mlir::LogicalResult readSignature();

  std::string filename;
  Remarks remarks;
  std::vector<std::string> errors;
  mlir::MLIRContext context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp entry;
  Signature signature;
};

/// Gives `entry` a tensor for each memref that it takes or returns. It copies
/// each argument to a buffer of its own, and after its results it returns those
/// that it may write.
mlir::LogicalResult passBuffersAsTensors(mlir::func::FuncOp entry);

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_PROGRAM_H
