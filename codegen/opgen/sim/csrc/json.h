// A launch goes to Python as JSON, which abi.py reads. Text and floats travel as bytes, so nothing needs escaping.
#pragma once

#include <cstring>
#include <initializer_list>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace sim::json {

struct Json {
  std::string text = "null";
};

inline Json hex(const void* data, size_t size) {
  std::string text = "\"";
  for (unsigned char byte : std::span(static_cast<const unsigned char*>(data), size)) {
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return {text + '"'};
}

inline Json object(std::initializer_list<std::pair<const char*, Json>> fields) {
  std::string text;
  for (const auto& [key, value] : fields) text += (text.empty() ? "\"" : ",\"") + (key + ("\":" + value.text));
  return {'{' + text + '}'};
}

template <typename T>
Json of(const T& value) {
  if constexpr (std::is_same_v<T, Json>) {
    return value;
  } else if constexpr (std::is_same_v<T, bool>) {
    return {value ? "true" : "false"};
  } else if constexpr (std::is_floating_point_v<T>) {
    double wide = value;
    return object({{"double", hex(&wide, sizeof wide)}});
  } else if constexpr (std::is_convertible_v<T, const char*>) {
    return object({{"text", hex(value, std::strlen(value))}});
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return {std::to_string(static_cast<long long>(value))};
  } else {
    std::string text;
    for (const auto& item : value) text += (text.empty() ? "" : ",") + of(item).text;
    return {'[' + text + ']'};
  }
}

}  // namespace sim::json
