// A user's shader. What follows a form feed is the include "part".
#include <algorithm>

#include "fuzzer.h"
#include "kernels/user_source.h"

void weft::fuzz::parse(std::string_view input) {
  const std::string_view source = input.substr(0, input.find('\f'));
  const KernelOptions options{.defines = {{"GIVEN", "1"}},
                              .includes = {{"part", std::string(input.substr(source.size()))}}};
  const kernels::UserSource result = kernels::preprocess(source, options);
  if (std::ranges::count(result.wgsl, '\n') != std::ssize(result.origins)) std::abort();
}
