#pragma once

#include <string_view>

#include "formats/file_descriptor.h"

namespace weft::formats {

/// A file that takes its name only once it is whole. Until then it has a temporary one in the same folder.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  /// Removes the file unless it was committed.
  ~AtomicFile();

  void append(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path path_, partial_;
  FileDescriptor file_;
};

}  // namespace weft::formats
