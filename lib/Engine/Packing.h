//===- Packing.h - Values as bytes, and back --------------------*- C++ -*-===//
//
// The bytes go to a worker or into the cache, and only the same build of Refold
// reads them. A struct takes part if a function `fieldsOf` ties its fields.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_ENGINE_PACKING_H
#define REFOLD_LIB_ENGINE_PACKING_H

#include "llvm/ADT/StringRef.h"

#include <cstring>
#include <map>
#include <string>
#include <tuple>

namespace refold::engine {

/// What an element of `Range` is read into.
template <typename Range>
struct UnpackedElement {
  using Type = typename Range::value_type;
};
template <typename Key, typename Value>
struct UnpackedElement<std::map<Key, Value>> {
  using Type = std::pair<Key, Value>;
};

template <typename First, typename Second>
auto fieldsOf(std::pair<First, Second> &pair) {
  return std::tie(pair.first, pair.second);
}

template <typename T>
void packOne(std::string &bytes, const T &value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    bytes.append(reinterpret_cast<const char *>(&value), sizeof(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    packOne(bytes, value.size());
    bytes += value;
  } else if constexpr (requires { value.begin(); }) {
    packOne(bytes, value.size());
    for (const auto &element : value)
      packOne(bytes, element);
  } else {
    std::apply([&](const auto &...field) { (packOne(bytes, field), ...); },
               fieldsOf(const_cast<T &>(value)));
  }
}

template <typename... Ts>
std::string pack(const Ts &...values) {
  std::string bytes;
  (packOne(bytes, values), ...);
  return bytes;
}

/// Takes a value off the front of `bytes`, where `pack` has put one.
template <typename T>
T unpack(llvm::StringRef &bytes) {
  T value{};
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    std::memcpy(&value, bytes.begin(), sizeof(value));
    bytes = bytes.drop_front(sizeof(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    auto size = unpack<size_t>(bytes);
    value = bytes.take_front(size);
    bytes = bytes.drop_front(size);
  } else if constexpr (requires { value.begin(); }) {
    for (auto count = unpack<size_t>(bytes); count > 0; --count)
      value.insert(value.end(),
                   unpack<typename UnpackedElement<T>::Type>(bytes));
  } else {
    std::apply(
        [&]<typename... Fields>(Fields &...field) {
          ((field = unpack<Fields>(bytes)), ...);
        },
        fieldsOf(value));
  }
  return value;
}

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_PACKING_H
