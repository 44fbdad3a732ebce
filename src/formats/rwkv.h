// RWKV's files. Whatever they came as, tensors end up under BlinkDL's names, with matrices as [out, in] and vectors
// flat, and the settings follow from their shapes.
#pragma once

#include <optional>

#include "formats/checkpoint.h"

namespace weft::formats {

inline constexpr char kWorldVocabularyFile[] = "rwkv_vocab_v20230424.txt";

[[nodiscard]] bool is_rwkv(const Checkpoint& checkpoint);

/// Reads a safetensors or PyTorch file of any name. Empty unless its tensors are named as BlinkDL's or web-rwkv's are.
/// Its config is then {"model_type": "rwkv"} and "converted", which is true for web-rwkv's conventions.
[[nodiscard]] std::optional<Checkpoint> read_rwkv_tensors(const std::filesystem::path& path);

/// Brings a model from such a file, from a Hugging Face folder or from GGUF to the common form. Throws Error.
void translate_rwkv(Checkpoint& model);

/// The other way, for versions 6 and 7: the tensors under GGUF's names, and in its shapes.
[[nodiscard]] std::map<std::string, StoredTensor> rwkv_gguf_tensors(const Checkpoint& model);

/// Keeps only the "time_state" tensors of a file from read_rwkv_tensors(), and brings them to that form.
void translate_rwkv_states(Checkpoint& file);

/// Brings an adapter to that form too. Returns the model with the adapter's whole tensors in place of its own, and
/// leaves only the low-rank pairs in the adapter.
[[nodiscard]] Checkpoint adapt_rwkv(Checkpoint model, Checkpoint& adapter);

}  // namespace weft::formats
