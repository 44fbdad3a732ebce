// What the files of `sentence-transformers` say about turning a text into one vector.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weft::formats {

struct Checkpoint;

inline constexpr const char* kSentenceFiles[] = {"modules.json", "sentence_bert_config.json",
                                                 "config_sentence_transformers.json", "1_Pooling/config.json"};

inline constexpr std::string_view kEncoders[] = {"bert", "roberta", "xlm-roberta"};

enum class Pooling : uint8_t { kFirst, kMax, kMean, kSumOverRoot, kWeightedMean, kLast };

struct SentenceSettings {
  std::vector<Pooling> poolings = {Pooling::kMean};  ///< Their results are joined.
  bool normalize = false;
  bool lower_case = false;
  int64_t max_tokens = INT32_MAX;
};

/// Whether a "model_type" embeds texts, and so cannot generate.
[[nodiscard]] bool is_encoder(std::string_view model_type);

/// A folder without modules.json gets the mean. GGUF's vectors are normalised, as in llama.cpp. Throws Error for a
/// module or a setting that weft lacks.
[[nodiscard]] SentenceSettings read_sentence_settings(const Checkpoint& checkpoint);

}  // namespace weft::formats
