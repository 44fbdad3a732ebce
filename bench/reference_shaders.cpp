#include "reference_shaders.h"

#include <weft/ops.h>

#include <cmath>
#include <fstream>
#include <regex>
#include <sstream>

#include "array/program.h"
#include "base/code_books.h"
#include "base/fail.h"
#include "base/numbers.h"
#include "gpu/native/context.h"
#include "kernels/user_source.h"

namespace weft::bench {
namespace {

constexpr int64_t kMostWorkgroups = 65535;

int64_t threads() { return std::min(gpu::capabilities().max_threads, 1024); }

struct Bound {
  uint32_t kind;
  gpu::BufferPtr buffer;
};

Bound readable(const Array& x) { return {WEFT_BINDING_READ, array::storage_of(x).buffer}; }
Bound writable(const Array& x) { return {WEFT_BINDING_WRITE, array::storage_of(x).buffer}; }

Bound uniform(const std::vector<int64_t>& values) {
  const std::vector<uint32_t> words(values.begin(), values.end());
  const gpu::BufferPtr buffer = gpu::create_buffer(4 * std::ssize(words), WEFT_BUFFER_UNIFORM);
  gpu::write(*buffer, 0, std::as_bytes(std::span(words)));
  return {WEFT_BINDING_UNIFORM, buffer};
}

/// These shaders have uniform buffers and grids of two axes, which weft's own interface lacks.
gpu::DispatchPtr prepare(const std::string& wgsl, const std::vector<Bound>& bindings, int64_t width,
                         int64_t height = 1) {
  gpu::Context& device = gpu::context();
  auto dispatch = std::make_shared<gpu::Dispatch>();
  std::vector<uint32_t> kinds;
  std::vector<const WeftObject*> objects;
  for (const auto& [kind, buffer] : bindings) {
    kinds.push_back(kind);
    objects.push_back(buffer->object.get());
    dispatch->buffers.push_back(buffer);
  }
  std::promise<gpu::Object> compiled;
  compiled.set_value(device.adopt(
      weft_gpu_pipeline(device.gpu, "reference", wgsl.c_str(), kinds.data(), kinds.size(), 0, true, nullptr)));
  const auto pipeline = std::make_shared<gpu::Pipeline>("reference", compiled.get_future().share());
  const WeftObject* object = pipeline->object.get().get();
  dispatch->bind_group = std::make_shared<gpu::BindGroup>(
      pipeline, device.adopt(weft_gpu_bind_group(device.gpu, object, objects.data(), objects.size())));
  dispatch->call = {object,
                    dispatch->bind_group->object.get(),
                    nullptr,
                    0,
                    {static_cast<uint32_t>(width), static_cast<uint32_t>(height)}};
  return dispatch;
}

/// A thread for each element of a matrix, in as many dispatches of whole rows as it takes.
ReferenceRun by_rows(const std::string& wgsl, const Shape& shape,
                     const std::function<std::vector<Bound>(const Array& result, int64_t first, int64_t count)>& bind) {
  ReferenceRun run{{}, array::zeroed(shape, DType::kFloat32)};
  const int64_t most = kMostWorkgroups * threads() / shape[1] * shape[1];
  for (int64_t first = 0; first < run.result.size(); first += most) {
    const int64_t count = std::min(most, run.result.size() - first);
    run.dispatches.push_back(prepare(wgsl, bind(run.result, first, count), ceil_div(count, threads())));
  }
  return run;
}

std::string replaced(const std::string& text, const std::string& pattern, const std::string& replacement) {
  return std::regex_replace(text, std::regex(pattern), replacement);
}

}  // namespace

std::string ReferenceShaders::source(const std::string& name, const std::map<std::string, std::string>& defines) const {
  std::ifstream file(folder_ / (name + ".wgsl"));
  if (!file) fail("cannot read {}.wgsl in {}", name, folder_.string());
  std::ostringstream text;
  text << file.rdbuf();
  KernelOptions options{defines};
  options.defines["WG_SIZE"] = std::to_string(threads());
  return kernels::preprocess(text.str(), options).wgsl;
}

ReferenceRun ReferenceShaders::scale(const Array& x, float factor, float bias) const {
  const int64_t columns = x.shape(1);
  return by_rows(source("scale", {}), x.shape(), [&](const Array& result, int64_t first, int64_t count) {
    return std::vector{writable(x), writable(result),
                       uniform({first, first, columns, count, count, columns, count, count, count, columns,
                                count / columns, 1, std::bit_cast<uint32_t>(factor), std::bit_cast<uint32_t>(bias)})};
  });
}

ReferenceRun ReferenceShaders::add_row(const Array& x, const Array& row) const {
  const int64_t columns = x.shape(1);
  const std::string wgsl = source("binary", {{"TYPE_F32", ""}, {"OP_ADD", ""}});
  return by_rows(wgsl, x.shape(), [&](const Array& result, int64_t first, int64_t count) {
    return std::vector{
        writable(x), writable(row), writable(result),
        uniform({count, first, 0, first, 1, columns, columns, columns, columns, count / columns, 1, columns, 1, 1, 1})};
  });
}

// The shader is column-major, so it gets the axes in reverse.
ReferenceRun ReferenceShaders::kron(const Array& a, const Array& b) const {
  constexpr size_t kListWords = size_t{4} * 128;
  const Shape shape{a.shape(0) * b.shape(0), a.shape(1) * b.shape(1)};
  const std::string wgsl = replaced(source("kron_f32", {}), "@WG@", std::to_string(threads()));
  return by_rows(wgsl, shape, [&](const Array& result, int64_t first, int64_t count) {
    std::vector<int64_t> words{count, first, 2, 0};
    for (const Shape& list : {a.shape(), b.shape(), shape, Shape{a.shape(1), 1}, Shape{b.shape(1), 1}}) {
      words.insert(words.end(), {list[1], 0, 0, 0, list[0]});
      words.resize(words.size() - 5 + kListWords);
    }
    return std::vector{readable(a), readable(b), writable(result), uniform(words)};
  });
}

ReferenceRun ReferenceShaders::embed(const Array& words, const Array& table, const Array& positions) const {
  const int64_t width = table.shape(1);
  std::string wgsl = source("embed", {});
  for (const std::string block : {"IF_DECODE", "IF_NOPACKED"}) {
    const size_t start = wgsl.find("{{" + block);
    wgsl.erase(start, wgsl.find("{{/" + block) - start);
  }
  const std::map<std::string, std::string> values{{"PARAM_BINDING", "@group(0) @binding(0) "},
                                                  {"PARAM_ADDRESS", "uniform"},
                                                  {"T", "f32"},
                                                  {"D", std::to_string(width)},
                                                  {"WG", std::to_string(width / 2)},
                                                  {"EMBED_SCALE", fmt::to_string(std::sqrt(width))}};
  for (const auto& [name, value] : values) wgsl = replaced(wgsl, fmt::format(R"(\{{\{{{}\}}\}})", name), value);
  const Array result = array::zeroed({words.size(), width}, DType::kFloat32);
  const std::vector bindings{uniform({words.size(), 0, 0, positions.shape(0)}), readable(words), readable(table),
                             readable(positions), writable(result)};
  return {{prepare(replaced(wgsl, R"(\{\{[^}]*\}\})", ""), bindings, words.size())}, result};
}

ReferenceRun ReferenceShaders::nf4_matmul(const Array& x, const Array& codes) const {
  const int64_t tokens = x.shape(0);
  const int64_t depth = x.shape(1);
  const int64_t rows = codes.shape(0);
  const auto view = [](int64_t a, int64_t b) { return uniform({a, b, 1, 1, a, b, 1, 1, 0, 0, 0, 0}); };
  const auto book = std::bit_cast<std::array<uint32_t, 16>>(kNf4Book);
  const Array scales = full({rows * depth / 64}, 1, DType::kFloat16);
  eval({&scales, 1});
  const Array result = array::zeroed({tokens, rows}, DType::kFloat32);
  const std::string wgsl = source("matmul_nf4", {{"BLOCK_SIZE", "8u"}, {"NF4_BLOCK_SIZE", "64u"}, {"ACT", ""}});
  const std::vector bindings{
      view(depth / 2, rows), view(depth, tokens), view(rows, tokens), uniform({book.begin(), book.end()}),
      readable(scales),      readable(codes),     readable(x),        writable(result)};
  return {{prepare(replaced(wgsl, "fn matmul", "fn main"), bindings, rows / 32, tokens / 32)}, result, {scales}};
}

}  // namespace weft::bench
