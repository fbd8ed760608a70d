//===- LoadedObject.h - An object file in this process ----------*- C++ -*-===//

#ifndef REFOLD_SUPPORT_LOADEDOBJECT_H
#define REFOLD_SUPPORT_LOADEDOBJECT_H

#include "refold/Runtime/Builtins.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"
#include "llvm/Support/Error.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace refold {

/// Code that is linked against the process's C library and the runtime's
/// builtins. It lasts as long as this does.
class LoadedObject {
public:
  LoadedObject();
  ~LoadedObject();

  /// Comes first, and once. The code may also call `hooks`.
  llvm::Error load(llvm::StringRef object,
                   llvm::ArrayRef<runtime::Builtin> hooks = {});
  llvm::Expected<llvm::orc::ExecutorAddr> lookUp(const llvm::Twine &symbol);

private:
  /// What the linker has said. It knows more than a failed lookup does.
  std::string complaints;
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

} // namespace refold

#endif // REFOLD_SUPPORT_LOADEDOBJECT_H
