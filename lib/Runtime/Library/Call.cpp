//===- Call.cpp - Validating the arguments of a library call --------------===//

#include "Call.h"

#include <algorithm>
#include <span>
#include <utility>

using namespace refold;
using namespace refold::runtime;

constexpr int64_t deviceAlignment = 16;
constexpr int64_t scratchAlignment = 64;

const char *runtime::keepMessage(std::string message) {
  thread_local std::string last;
  last = std::move(message);
  return last.c_str();
}

std::string Call::Region::getName() const {
  return index < 0 ? noun : concat(noun, " ", index);
}

Call::Call(const Parameters &parameters) : parameters(parameters) {
  size_t axes = 0;
  for (auto side : {parameters.inputs, parameters.outputs})
    for (const Parameter &parameter : side)
      axes += parameter.rank;
  words.resize(2 * axes);
  int64_t *next = words.data();
  auto place = [&](const Parameter &parameter) {
    int64_t *extents = std::exchange(next, next + 2 * parameter.rank);
    return RefoldTensor{nullptr, extents, extents + parameter.rank};
  };
  std::ranges::transform(parameters.inputs, std::back_inserter(inputs), place);
  std::ranges::transform(parameters.outputs, std::back_inserter(outputs),
                         place);
}

/// Gives `tensor` the row-major strides for its extents, and finds its size.
static const char *layOut(const char *noun, int64_t index,
                          const Parameter &parameter, RefoldTensor &tensor,
                          int64_t &bytes) {
  bytes = parameter.elementBytes;
  for (int axis = parameter.rank - 1; axis >= 0; --axis) {
    if (tensor.extents[axis] < 0)
      return refuse("dimension ", axis, " of ", noun, " ", index,
                    " has the negative extent ", tensor.extents[axis]);
    tensor.strides[axis] = bytes / parameter.elementBytes;
    if (__builtin_mul_overflow(bytes, tensor.extents[axis], &bytes))
      return refuse(noun, " ", index, " is too large");
  }
  return nullptr;
}

const char *Call::addRegion(const Region &region, int64_t alignment) {
  if (region.bytes == 0)
    return nullptr;
  if (!region.data)
    return refuse(region.getName(), " is a null pointer");
  if (reinterpret_cast<uintptr_t>(region.data) % alignment != 0)
    return refuse(region.getName(), " is not aligned to ", alignment, " bytes");
  regions.push_back(region);
  return nullptr;
}

const char *Call::take(const char *noun, int64_t index,
                       const Parameter &parameter, const RefoldTensor &given,
                       RefoldTensor &own, bool isRead) {
  if (parameter.rank > 0 && !given.extents)
    return refuse(noun, " ", index, " has no extents");
  own.data = given.data;
  std::copy_n(given.extents, parameter.rank, own.extents);
  int64_t bytes = 0;
  if (const char *why = layOut(noun, index, parameter, own, bytes))
    return why;
  for (int axis = 0; given.strides && bytes > 0 && axis < parameter.rank;
       ++axis)
    if (own.extents[axis] > 1 && given.strides[axis] != own.strides[axis])
      return refuse(noun, " ", index, " is not dense and row-major: dimension ",
                    axis, " must have the stride ", own.strides[axis],
                    ", but has ", given.strides[axis]);
  return addRegion(
      {noun, index, given.data, isRead ? bytes : 0, parameter.onDevice},
      parameter.onDevice ? deviceAlignment : parameter.elementBytes);
}

const char *Call::takeInputs(const RefoldTensor *given, Use use) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Parameter &parameter = parameters.inputs.begin()[index];
    if (use == Use::Preparing && !parameter.isSource)
      continue;
    if (!given)
      return "the inputs are a null pointer";
    if (const char *why =
            take("input", index, parameter, given[index], inputs[index],
                 use != Use::Prepared || !parameter.isReplaced))
      return why;
  }
  return nullptr;
}

const char *Call::takeBlock(const void *data, int64_t bytes, bool isWritten) {
  size_t first = regions.size();
  const char *why =
      addRegion({"the prepared block", -1, data, bytes, /*onDevice=*/false},
                scratchAlignment);
  return why || !isWritten ? why : checkOverlaps(first);
}

const char *Call::checkPlan() {
  for (size_t index = 0; const Parameter &parameter : parameters.outputs) {
    int64_t bytes = 0;
    if (const char *why =
            layOut("output", index, parameter, outputs[index], bytes))
      return why;
    ++index;
  }
  return scratchBytes < 0 ? "the scratch would be too large" : nullptr;
}

const char *Call::report(RefoldTensor *given, int64_t *givenBytes) const {
  if (!given && !outputs.empty())
    return "the outputs are a null pointer";
  if (!givenBytes)
    return "scratch_bytes is a null pointer";
  for (size_t index = 0; const Parameter &parameter : parameters.outputs) {
    if (parameter.rank > 0 && !given[index].extents)
      return refuse("output ", index, " has no room for its extents");
    std::copy_n(outputs[index].extents, parameter.rank, given[index].extents);
    if (given[index].strides)
      std::copy_n(outputs[index].strides, parameter.rank, given[index].strides);
    ++index;
  }
  *givenBytes = scratchBytes;
  return nullptr;
}

static bool overlap(const Call::Region &a, const Call::Region &b) {
  auto first = reinterpret_cast<uintptr_t>(a.data),
       second = reinterpret_cast<uintptr_t>(b.data);
  return first < second + b.bytes && second < first + a.bytes;
}

const char *Call::takeOutputs(const RefoldTensor *given, void *scratch,
                              int64_t givenBytes, bool scratchOnDevice) {
  if (!given && !outputs.empty())
    return "the outputs are a null pointer";
  size_t firstWritten = regions.size();
  for (size_t index = 0; const Parameter &parameter : parameters.outputs) {
    const int64_t *extents = given[index].extents;
    for (int axis = 0; extents && axis < parameter.rank; ++axis)
      if (extents[axis] != outputs[index].extents[axis])
        return refuse("dimension ", axis, " of output ", index,
                      " must have the extent ", outputs[index].extents[axis],
                      ", but has ", extents[axis]);
    if (const char *why =
            take("output", index, parameter, given[index], outputs[index]))
      return why;
    ++index;
  }

  if (givenBytes < scratchBytes)
    return refuse("the scratch must have ", scratchBytes, " bytes, but has ",
                  givenBytes);
  if (const char *why =
          addRegion({"the scratch", -1, scratch, scratchBytes, scratchOnDevice},
                    scratchAlignment))
    return why;
  return checkOverlaps(firstWritten);
}

const char *Call::checkOverlaps(size_t first) const {
  for (size_t written = first; written < regions.size(); ++written)
    for (const Region &other : std::span(regions).first(written))
      if (overlap(regions[written], other))
        return refuse(regions[written].getName(), " overlaps ",
                      other.getName());
  return nullptr;
}
