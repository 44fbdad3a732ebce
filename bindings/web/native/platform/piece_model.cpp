#include "text/translation/piece_model.h"

#include "base/fail.h"
#include "formats/mapped_file.h"
#include "host_call.h"

namespace weft::text {

using web::call_host_for_json;

struct PieceModel::Tables {
  nlohmann::json arguments;  // The model's number in the host.
};

PieceModel::PieceModel(const std::filesystem::path& file) try
    : tables_(
          new Tables{nlohmann::json::array({call_host_for_json("newPieceModel", formats::map_file(file).text())})}) {
} catch (const Error&) {
  fail("{} is not a SentencePiece model", file.string());
}

std::vector<std::string> PieceModel::pieces() const { return call_host_for_json("pieces", "", tables_->arguments); }

std::vector<std::string> PieceModel::encode(std::string_view text) const {
  return call_host_for_json("encodePieces", text, tables_->arguments);
}

}  // namespace weft::text
