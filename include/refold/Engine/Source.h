//===- Source.h - A program as the user gives it ----------------*- C++ -*-===//

#ifndef REFOLD_ENGINE_SOURCE_H
#define REFOLD_ENGINE_SOURCE_H

#include "refold/Support/Remark.h"
#include <string>

namespace refold::engine {

struct Source {
  /// MLIR text or bytecode.
  std::string bytes;
  /// What messages call it.
  std::string filename;
  /// The function to run. If empty, the only public one.
  std::string entry;
};

/// A remark, and the place in a source that it is about.
struct PlacedRemark {
  /// As in "file:line:column: text".
  std::string str() const;

  Remark remark;
  std::string filename;
  /// 0 if it is about the whole file.
  unsigned line = 0, column = 0;
};
using Remarks = std::vector<PlacedRemark>;

} // namespace refold::engine

#endif // REFOLD_ENGINE_SOURCE_H
