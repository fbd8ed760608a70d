//===- Remark.h - What the compiler did, and what it declined ---*- C++ -*-===//
//
// A remark is a record, whose text is put together like a diagnostic's:
//
//   Remark::applied("winograd") << "tiles of " << Remark::Figure{"tile", 4}
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_SUPPORT_REMARK_H
#define REFOLD_SUPPORT_REMARK_H

#include "mlir/IR/Location.h"
#include <functional>

namespace refold {

struct Remark {
  enum class Verdict { Applied, Declined, Note, Warning };
  /// A number in the text, under a name that tools can rely on.
  using Figure = std::pair<std::string, int64_t>;

  static Remark applied(llvm::StringRef member = "") {
    return {Verdict::Applied, member.str()};
  }
  static Remark declined(llvm::StringRef member = "") {
    return {Verdict::Declined, member.str()};
  }
  static Remark note(llvm::StringRef member) {
    return {Verdict::Note, member.str()};
  }
  Remark &operator<<(const llvm::Twine &words);
  Remark &operator<<(const Figure &figure);
  bool operator==(const Remark &) const = default;

  /// As in "winograd: declined: the direct form is faster".
  std::string str() const;

  /// Hands the record to MLIR's remark engine, if that wants the category
  /// `refold`. Otherwise it becomes a diagnostic, if the user asks to
  /// `explain`.
  void emit(mlir::Location loc, bool explain) const;

  Verdict verdict = Verdict::Note;
  /// A member of the tier, or another part of the compiler.
  std::string member;
  std::string text;
  std::vector<Figure> figures;
};

/// Starts MLIR's remark engine in `context`, and passes each record to `take`.
void collectRemarks(mlir::MLIRContext &context,
                    std::function<void(mlir::Location, Remark)> take);

/// An op may hold a declined remark under this name, until the tier emits it.
constexpr llvm::StringLiteral remarkAttributeName = "refold.remark";
void leaveRemark(mlir::Operation *op, const Remark &remark);
std::optional<Remark> takeRemark(mlir::Operation *op);

} // namespace refold

#endif // REFOLD_SUPPORT_REMARK_H
