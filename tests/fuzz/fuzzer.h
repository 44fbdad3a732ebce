// A parser may accept its input or throw Error. Any other exception, a crash, a hang or much memory is a finding.
#pragma once

#include <weft/error.h>

#include <string_view>

namespace weft::fuzz {

/// Each fuzzer defines this.
void parse(std::string_view input);

void unless_refused(const auto& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

}  // namespace weft::fuzz
