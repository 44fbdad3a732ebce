// Language and embedding models. The package lets one thread at a time call each.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <weft/model.h>

#include "bind.h"

namespace weft::python {
namespace {

using Ids = std::vector<int32_t>;
using Start = std::optional<RecurrentState>;

void bind_settings(nb::module_& module) {
  nb::class_<RecurrentState>(module, "RecurrentState")
      .def("save", &RecurrentState::save, nb::call_guard<nb::gil_scoped_release>())
      .def("__copy__", [](const RecurrentState& state) { return state; })
      .def("__deepcopy__", [](const RecurrentState& state, nb::handle /*memo*/) { return state; })
      .def_prop_ro("values", [](const RecurrentState& state) {
        return nb::ndarray<nb::numpy, const float>(state.values().data(), {state.values().size()});
      });
  nb::class_<Sampling>(module, "Sampling")
      .def_rw("temperature", &Sampling::temperature)
      .def_rw("top_k", &Sampling::top_k)
      .def_rw("top_p", &Sampling::top_p)
      .def_rw("min_p", &Sampling::min_p)
      .def_rw("repeat_penalty", &Sampling::repeat_penalty)
      .def_rw("seed", &Sampling::seed)
      .def_rw("presence_penalty", &Sampling::presence_penalty)
      .def_rw("frequency_penalty", &Sampling::frequency_penalty);
  nb::enum_<Grammar::Kind>(module, "GrammarKind")
      .value("json_schema", Grammar::Kind::kJsonSchema)
      .value("regex", Grammar::Kind::kRegex)
      .value("grammar", Grammar::Kind::kLark);
  nb::class_<Grammar>(module, "Grammar").def(nb::init<Grammar::Kind, std::string>());
  nb::class_<GenerateOptions>(module, "GenerateOptions")
      .def(nb::init<bool, std::string, int64_t, Sampling, std::vector<std::string>, std::function<bool()>, int, Start,
                    std::optional<Grammar>>());
  nb::enum_<DocumentFormat>(module, "DocumentFormat")
      .value("text", DocumentFormat::kText)
      .value("html", DocumentFormat::kHtml)
      .value("srt", DocumentFormat::kSrt);
  nb::class_<Message>(module, "Message").def(nb::init<std::string, std::string>());
}

nb::ndarray<nb::numpy, float> as_matrix(std::unique_ptr<std::vector<float>> values, size_t rows, size_t columns) {
  float* data = values->data();
  const nb::capsule owner(values.release(), [](void* held) noexcept { delete static_cast<std::vector<float>*>(held); });
  return {data, {rows, columns}, owner};
}

nb::ndarray<nb::numpy, float> logits(Model& model, const Ids& ids, const Start& start) {
  auto values = std::make_unique<std::vector<float>>();
  {
    const nb::gil_scoped_release release;
    *values = model.logits(ids, 0, start);
  }
  return as_matrix(std::move(values), ids.size(), model.vocabulary());
}

/// A row for each layer.
nb::ndarray<nb::numpy, float> layer_outputs(Model& model, const Ids& ids, const Start& start) {
  auto values = std::make_unique<std::vector<float>>();
  size_t layers = 0;
  {
    const nb::gil_scoped_release release;
    for (const std::vector<float>& layer : model.layer_outputs(ids, start)) {
      values->insert(values->end(), layer.begin(), layer.end());
      ++layers;
    }
  }
  const size_t size = values->size() / layers;
  return as_matrix(std::move(values), layers, size);
}

nb::ndarray<nb::numpy, float> embed(Model& model, const std::vector<std::string>& texts,
                                    const std::function<void(size_t)>& on_cut) {
  auto values = std::make_unique<std::vector<float>>();
  {
    const nb::gil_scoped_release release;
    for (const std::vector<float>& vector : model.embed(texts, on_cut)) {
      values->reserve(texts.size() * vector.size());
      values->insert(values->end(), vector.begin(), vector.end());
    }
  }
  const size_t width = texts.empty() ? 0 : values->size() / texts.size();
  return as_matrix(std::move(values), texts.size(), width);
}

/// `on_cut` is given each sentence whose translation reached its limit, and `poll` is called between steps.
std::vector<std::string> translate(Model& model, const std::vector<std::string>& texts, const std::string& source,
                                   const std::string& target, int beam, DocumentFormat format, int64_t max_tokens,
                                   const std::function<void(std::string_view)>& on_cut,
                                   const std::function<bool()>& poll) {
  const auto on_sentence = [&](const TranslatedSentence& sentence) {
    if (sentence.finish_reason == FinishReason::kLength) on_cut(sentence.source);
  };
  return model.translate(texts, {source, target, beam, format, max_tokens, on_sentence, [&](uint64_t) { poll(); }});
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_settings(module);
  nb::class_<Reply>(module, "Reply")
      .def_ro("text", &Reply::text)
      .def_ro("prompt_ids", &Reply::prompt_ids)
      .def_ro("token_ids", &Reply::token_ids)
      .def_prop_ro("finish_reason", [](const Reply& reply) { return name_of(reply.finish_reason); });

  const nb::call_guard<nb::gil_scoped_release> released;
  nb::class_<Model>(module, "Model")
      .def("generate", &Model::generate, released)
      .def("stream", &Model::stream, released)
      .def(
          "chat",
          [](Model& model, const std::vector<Message>& messages, const GenerateOptions& options) {
            return model.chat(messages, options);
          },
          released)
      .def("translate", translate, released)
      .def(
          "generate_batch",
          [](Model& model, const std::vector<std::string>& prompts, const std::vector<GenerateOptions>& options) {
            return model.generate_batch(prompts, options);
          },
          released)
      .def("tune", &Model::tune, released)
      .def_prop_ro("is_tuned", &Model::is_tuned)
      .def("logits", logits)
      .def("layer_outputs", layer_outputs)
      .def(
          "state_after", [](Model& model, const Ids& ids, const Start& start) { return model.state_after(ids, start); },
          released)
      .def("load_state", &Model::load_state, released)
      .def("state_from",
           [](const Model& model, const nb::ndarray<const float, nb::c_contig, nb::device::cpu>& values) {
             return model.state_from({values.data(), values.size()});
           })
      .def("embed", embed)
      .def("tokenize", &Model::tokenize, released)
      .def(
          "detokenize", [](const Model& model, const Ids& ids) { return model.detokenize(ids); }, released)
      .def("default_sampling", &Model::default_sampling, released)
      .def_prop_ro("vocabulary", &Model::vocabulary)
      .def_prop_ro("context", &Model::context);
  module.def(
      "load",
      [](std::string_view name, const std::string& quantize, int64_t context, const std::string& device,
         const std::string& lora, float lora_scale, int cache_bits) {
        return load(name, {.quantize = quantize,
                           .context = context,
                           .device = device,
                           .lora = lora,
                           .lora_scale = lora_scale,
                           .cache_bits = cache_bits});
      },
      released);
}

}  // namespace weft::python
