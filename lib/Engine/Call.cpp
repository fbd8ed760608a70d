//===- Call.cpp - One call of an executable -------------------------------===//

#include "Call.h"

#include "refold/Engine/Failure.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

Error Call::toError(const char *message) {
  return message ? make_error<Failure>(Failure::Kind::Value, message)
                 : Error(Error::success());
}

Error Call::plan(ArrayRef<TensorView> views) {
  for (const TensorView &view : views)
    inputs.push_back(view.toAbi());
  for (TensorSpec &type : outputTypes)
    outputs.push_back({nullptr, type.extents.data(), nullptr});
  if (Error error = callPlan(views))
    return error;
  for (auto [index, type] : enumerate(outputTypes))
    if (!type.isStatic())
      return Failure::create(Failure::Kind::Value,
                             "output {0} would have a negative extent", index);
  return Error::success();
}

Error Call::run(ArrayRef<TensorView> views) {
  for (auto [output, view] : zip_equal(outputs, views))
    output = view.toAbi();
  return callRun(views);
}
