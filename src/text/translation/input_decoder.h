#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct UConverter;

namespace weft::text {

/// Turns a file's bytes into UTF-8, a piece at a time. It is UTF-8 itself, unless a byte-order mark says otherwise.
class InputDecoder {
 public:
  /// The characters that these bytes complete, less the mark. Throws Error, with the place, for bytes that are not
  /// text.
  [[nodiscard]] std::string push(std::string_view bytes, bool last);

  [[nodiscard]] bool had_mark() const { return had_mark_; }

 private:
  std::string convert(std::string_view bytes, bool last);

  std::string head_;  // The first bytes, until they show whether there is a mark.
  std::shared_ptr<UConverter> converter_;
  const char* encoding_ = nullptr;
  bool had_mark_ = false;
  uint64_t line_ = 1, column_ = 1;
};

}  // namespace weft::text
