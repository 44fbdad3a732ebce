#include "formats/gguf.h"

#include "formats/gguf_architectures.h"
#include "formats/gguf_texts.h"
#include "formats/rwkv.h"
#include "model_file.h"

void weft::fuzz::parse(std::string_view input) {
  set_file(input);
  formats::Checkpoint model = formats::read_gguf("model-00001-of-00002.gguf");
  std::string copy;
  for (const auto& value : model.gguf_metadata) formats::for_each_text(value, [&](auto text) { copy = text; });
  if (model.gguf_metadata.contains("adapter.type")) {
    formats::translate_gguf_adapter(model);
  } else {
    formats::translate_gguf(model);
    if (formats::is_rwkv(model)) formats::translate_rwkv(model);
  }
  read_rows(model);
}
