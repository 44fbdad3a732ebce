#include "formats/checkpoint.h"

#include "formats/file_checks.h"
#include "formats/gguf.h"
#include "formats/gguf_architectures.h"
#include "formats/model_folder.h"

namespace weft::formats {

Checkpoint open_checkpoint(const std::filesystem::path& path) try {
  if (!std::filesystem::exists(path)) fail("{}: file not found", path.string());
  if (std::filesystem::is_directory(path)) return read_model_folder(path);

  // Links stay unresolved: in the hub's cache they lead away from the model's other files.
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (path.extension() == ".json") return read_model_folder(folder);
  if (path.extension() == ".safetensors") return read_model_folder(folder, path.filename().string());

  Checkpoint checkpoint = read_gguf(path);
  blaming(path, [&] { translate_gguf(checkpoint); });
  return checkpoint;
} catch (const std::filesystem::filesystem_error& error) {
  fail("cannot read {}: {}", path.string(), error.code().message());
}

}  // namespace weft::formats
