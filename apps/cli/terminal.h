// Line editing and Ctrl-C for a chat.
#pragma once

#include <memory>
#include <optional>
#include <string>

namespace weft::cli {

/// While one exists, Ctrl-C sets a flag and does not end the program.
class Terminal {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  ~Terminal();

  /// The next message; a line that ends in a backslash goes on. Empty after Ctrl-C, and unset at the end of input.
  [[nodiscard]] std::optional<std::string> read_message();

  /// Whether Ctrl-C was pressed since the last message was read.
  [[nodiscard]] static bool interrupted();

 private:
  class Editor;
  std::unique_ptr<Editor> editor_;
};

}  // namespace weft::cli
