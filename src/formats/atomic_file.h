#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include "formats/file_descriptor.h"

namespace weft::formats {

/// A file that takes its name only once it is whole. Until then it has a temporary one in the same folder. A link is
/// followed, and a device or a pipe is written to directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);

  void append(std::string_view bytes);
  void commit();

  /// Removes every file that is not yet committed, as the process is about to end. Safe in a signal handler.
  static void discard_all() noexcept;

 private:
  /// Removes the file of its name on destruction, and lists the name for discard_all() until then.
  struct Partial {
    explicit Partial(std::filesystem::path whole);
    Partial(const Partial&) = delete;
    ~Partial();

    std::filesystem::path whole, path;
    std::atomic<std::string*>* listing = nullptr;
  };

  std::filesystem::path path_;
  std::optional<Partial> partial_;
  std::optional<FileDescriptor> file_;
};

}  // namespace weft::formats
