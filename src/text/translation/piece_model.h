#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weft::text {

/// A SentencePiece model. Several threads may use it at once.
class PieceModel {
 public:
  /// Throws Error for a file that is not one.
  explicit PieceModel(const std::filesystem::path& file);

  /// By id.
  [[nodiscard]] std::vector<std::string> pieces() const;

  /// What the model lacks keeps its own spelling.
  [[nodiscard]] std::vector<std::string> encode(std::string_view text) const;

 private:
  struct Tables;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace weft::text
