#include "formats/file_checks.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "formats/checkpoint.h"
#include "formats/letter_case.h"

namespace weft::formats {

bool is_web_page(std::string_view content) {
  const std::string start = lower_case(content.substr(0, 256));
  const size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first == std::string::npos) return false;
  const auto opens_with = [&](std::string_view tag) { return start.compare(first, tag.size(), tag) == 0; };
  return std::ranges::any_of(std::array{"<!doctype", "<html", "<head", "<?xml"}, opens_with);
}

void refuse_placeholder(std::string_view content) {
  if (content.empty()) fail("the file is empty");
  if (content.starts_with("version https://git-lfs")) {
    fail("this is a git-lfs pointer, not the file itself; run `git lfs pull`");
  }
  if (is_web_page(content)) fail("this is a saved web page, not the file itself; download the raw file");
}

bool stays_inside_folder(std::string_view name) {
  const auto forbidden = [](unsigned char c) { return c < ' ' || c == '\\' || c == ':'; };
  if (std::ranges::any_of(name, forbidden)) return false;
  const std::string parts = fmt::format("/{}/", name);
  return std::ranges::none_of(std::array{"//", "/./", "/../"},
                              [&](const char* part) { return parts.find(part) != std::string::npos; });
}

const WeightFormat* format_of_dtype(std::string_view tensor, std::string_view dtype) {
  if (dtype == "F32" || dtype == "F16" || dtype == "BF16") return &weight_format(dtype);
  const bool integral = dtype == "BOOL" || dtype.starts_with('I') || dtype.starts_with('U');
  if (integral && tensor.find("weight") == std::string_view::npos) return nullptr;
  if (dtype == "U8") return &kRawBytes;
  fail("tensor {:?} has type {:?}, which weft does not run; weights must be F32, F16, BF16 or bitsandbytes' 4 bits",
       tensor, dtype);
}

uint64_t stored_size(std::string_view tensor, std::span<const int64_t> shape, const WeightFormat& format) {
  constexpr int64_t kMaxWeights = int64_t{1} << 48;
  int64_t weights = 1;  // Zeros are left out, so that no partial product of an accepted shape overflows.
  for (const int64_t extent : shape) {
    if (extent < 0 || extent > kMaxWeights / weights) {
      fail("tensor {:?} has the impossible shape [{}]", tensor, fmt::join(shape, ", "));
    }
    weights *= std::max<int64_t>(extent, 1);
  }
  const int64_t row = shape.empty() ? 1 : shape.back();
  if (row % format.block_weights != 0) {
    fail("tensor {:?} has rows of {} weights, but {} comes in blocks of {}", tensor, row, format.name,
         format.block_weights);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : weights / format.block_weights * format.block_bytes;
}

FileBytes tensor_bytes(std::string_view tensor, FileBytes data, uint64_t offset, uint64_t size) {
  if (offset > data.size() || size > data.size() - offset) {
    fail("the file is truncated: tensor {:?} needs {} bytes at offset {}, but the data ends at {}", tensor, size,
         offset, data.size());
  }
  return data.subspan(offset, size);
}

}  // namespace weft::formats
