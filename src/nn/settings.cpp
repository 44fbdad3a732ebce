#include "nn/settings.h"

#include <algorithm>

#include "base/fail.h"
#include "formats/json_text.h"

namespace weft::nn {
namespace {

template <class T>
T checked(const nlohmann::json& value, const char* name, std::optional<T> fallback, bool valid, const char* wanted) {
  if (value.is_null() && fallback) return *fallback;
  if (value.is_null()) fail("the model's settings lack {}", name);
  if (!valid) fail("the model's setting {} must be {}", name, wanted);
  return value.get<T>();
}

}  // namespace

int64_t Settings::size(const char* name, std::optional<int64_t> fallback) const {
  const nlohmann::json& value = formats::member(*object_, name);
  return checked(value, name, fallback, value.is_number_integer() && value > 0 && value <= INT32_MAX,
                 "a positive whole number");
}

int64_t Settings::count(const char* name, int64_t fallback) const {
  return formats::member(*object_, name) == 0 ? 0 : size(name, fallback);
}

double Settings::number(const char* name, std::optional<double> fallback) const {
  const nlohmann::json& value = formats::member(*object_, name);
  return checked(value, name, fallback, value.is_number() && value > 0, "a positive number");
}

bool Settings::flag(const char* name, bool fallback) const {
  const nlohmann::json& value = formats::member(*object_, name);
  return checked<bool>(value, name, fallback, value.is_boolean(), "true or false");
}

std::string Settings::text(const char* name, std::optional<std::string> fallback) const {
  const nlohmann::json& value = formats::member(*object_, name);
  return checked(value, name, std::move(fallback), value.is_string(), "a text");
}

bool Settings::has(const char* name) const { return !formats::member(*object_, name).is_null(); }

Settings Settings::group(const char* name) const { return Settings(formats::member(*object_, name)); }

std::vector<float> Settings::numbers(const char* name, int64_t count) const {
  const nlohmann::json& list = formats::member(*object_, name);
  const auto is_valid = [](const nlohmann::json& item) { return item.is_number() && item >= 0; };
  const bool valid = list.is_array() && std::ssize(list) == count &&
                     std::ranges::all_of(list.get_ref<const nlohmann::json::array_t&>(), is_valid);
  return checked<std::vector<float>>(list, name, std::nullopt, valid,
                                     fmt::format("a list of {} numbers", count).c_str());
}

std::optional<std::string> Settings::text_at(const char* name, size_t index) const {
  const nlohmann::json& list = formats::member(*object_, name);
  if (!list.is_array() || index >= list.size()) return std::nullopt;
  return checked<std::string>(list[index], name, std::nullopt, list[index].is_string(), "a list of texts");
}

}  // namespace weft::nn
