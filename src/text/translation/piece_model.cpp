#include "text/translation/piece_model.h"

#include <sentencepiece_processor.h>

#include "base/fail.h"

namespace weft::text {

struct PieceModel::Tables : sentencepiece::SentencePieceProcessor {};

PieceModel::PieceModel(const std::filesystem::path& file) {
  auto tables = std::make_shared<Tables>();
  if (!tables->Load(file.string()).ok()) fail("{} is not a SentencePiece model", file.string());
  tables_ = std::move(tables);
}

std::vector<std::string> PieceModel::pieces() const {
  std::vector<std::string> pieces(tables_->GetPieceSize());
  for (int id = 0; id < std::ssize(pieces); ++id) pieces[id] = tables_->IdToPiece(id);
  return pieces;
}

std::vector<std::string> PieceModel::encode(std::string_view text) const {
  std::vector<std::string> pieces;
  if (const auto status = tables_->Encode(text, &pieces); !status.ok())
    fail("cannot tokenize the text: {}", status.message());
  return pieces;
}

}  // namespace weft::text
