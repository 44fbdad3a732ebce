// Reads Python's pickles as data. Nothing that a pickle names is ever looked up or called.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace weft::formats {

struct Pickled {
  enum class Kind : uint8_t { kOther, kInteger, kText, kList, kDict, kGlobal, kCall, kPersistent };

  Kind kind = Kind::kOther;  ///< Tuples count as lists, and None and floats as other.
  int64_t integer = 0;
  std::string text;             ///< A text, or the "module.name" of a global or of what a call names.
  std::vector<Pickled*> items;  ///< A dict's keys and values in turn, a call's arguments, or a persistent id's parts.

  /// Throws Error unless there is such an item, of this kind.
  [[nodiscard]] const Pickled& item(size_t index, Kind wanted) const;
};

/// Owns the values that it reads, which may share parts and hold themselves.
class PickleReader {
 public:
  PickleReader(std::string_view data, bool (*is_allowed)(std::string_view global))
      : rest_(data), is_allowed_(is_allowed) {}

  /// The next pickle. Throws Error for a broken one, and for one that names a global which is not allowed.
  const Pickled& read();

  /// What follows the pickles read so far.
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  class Machine;

  std::string_view rest_;
  bool (*is_allowed_)(std::string_view global);
  std::deque<Pickled> values_;
  size_t steps_ = 0;
};

}  // namespace weft::formats
