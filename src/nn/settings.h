// Reads a model's settings, with errors that name the setting.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace weft::nn {

/// A getter throws Error if the setting has another type, or is absent (or null) with no fallback.
class Settings {
 public:
  /// The object must outlive this view of it.
  explicit Settings(const nlohmann::json& object) : object_(&object) {}

  /// A whole number from 1 to 2^31 - 1.
  [[nodiscard]] int64_t size(const char* name, std::optional<int64_t> fallback = {}) const;
  /// The same, or 0.
  [[nodiscard]] int64_t count(const char* name, int64_t fallback) const;
  /// A number above 0.
  [[nodiscard]] double number(const char* name, std::optional<double> fallback = {}) const;
  [[nodiscard]] bool flag(const char* name, bool fallback) const;
  [[nodiscard]] std::string text(const char* name, std::optional<std::string> fallback = {}) const;
  [[nodiscard]] bool has(const char* name) const;
  [[nodiscard]] Settings group(const char* name) const;
  /// A list of `count` numbers, none of them negative.
  [[nodiscard]] std::vector<float> numbers(const char* name, int64_t count) const;
  /// An entry of a list of texts, if there is one.
  [[nodiscard]] std::optional<std::string> text_at(const char* name, size_t index) const;

 private:
  const nlohmann::json* object_;
};

}  // namespace weft::nn
