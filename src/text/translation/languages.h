// Languages as users name them, and as models spell them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::text {

/// The code that `wanted` stands for. That is a code of any standard, or a name in English or in the language itself,
/// in any letter case: "DE", "deu_Latn", "german" and "Deutsch" all find "deu_Latn", and all find "de".
[[nodiscard]] std::optional<std::string> find_language(std::string_view wanted, std::span<const std::string> codes);

/// The name in English. Empty if the code is unknown, or stands for a group of languages.
[[nodiscard]] std::string language_name(std::string_view code);

/// The shortest code of the same language, with no script or region.
[[nodiscard]] std::string short_code(std::string_view code);

/// The codes of ISO 639-1.
[[nodiscard]] std::vector<std::string> common_languages();

}  // namespace weft::text
