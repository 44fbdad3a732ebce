#include "formats/safetensors.h"

#include "formats/bitsandbytes.h"
#include "formats/expert_stacks.h"
#include "model_file.h"

void weft::fuzz::parse(std::string_view input) {
  set_file(input);
  formats::Checkpoint model = formats::read_safetensors("model.safetensors");
  unless_refused([] { read_as_rwkv("model.st"); });
  formats::unpack_bitsandbytes(model.tensors);
  formats::stack_experts(model.tensors);
  read_rows(model);
}
