#include "text/utf8.h"

#include <algorithm>
#include <bit>

#include "text/bridge_call.h"

namespace weft::text {

std::string repair_utf8(std::string_view bytes) {
  std::string text;
  weft_utf8_repair(lend(bytes), sink_into(text));
  return text;
}

size_t unfinished_utf8_bytes(std::string_view bytes) {
  for (size_t tail = 1; tail <= std::min<size_t>(3, bytes.size()); ++tail) {
    // A first byte's leading ones give the character's length; a single one marks a continuation.
    const size_t length = std::countl_one(static_cast<unsigned char>(bytes[bytes.size() - tail]));
    if (length != 1) return tail < length && length <= 4 ? tail : 0;
  }
  return 0;
}

}  // namespace weft::text
