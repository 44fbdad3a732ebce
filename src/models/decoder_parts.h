// The layers that decoders share, found among a checkpoint's tensors.
#pragma once

#include "array/experts.h"
#include "models/decoder.h"
#include "nn/rope.h"

namespace weft::models {

/// Gated feed-forwards, of which each row goes through a few.
struct Experts {
  Weights gate, up, down;
  nn::ActivationFunction activation;

  Array operator()(const Array& x, const array::Routes& routes) const;
};

/// A causal convolution of each channel by itself.
struct ShortConvolution {
  Array taps;  ///< [size, channels], the oldest token's first.
  size_t state;

  Array operator()(const Array& x, const Step& step) const;
};

class Parts {
 public:
  Parts(nn::Loader& loader, const DecoderDesign& design);

  /// "layers.N."
  [[nodiscard]] static std::string prefix(int64_t layer);

  [[nodiscard]] nn::RmsNorm norm(const std::string& name, int64_t size, const nn::RowOrder& order = {}) const;
  [[nodiscard]] Mixer attention(int64_t layer);
  [[nodiscard]] ShortConvolution convolution(const std::string& name, int64_t channels, int64_t size,
                                             const nn::RowOrder& order = {});
  [[nodiscard]] Layer gated(const std::string& prefix, int64_t hidden) const;
  [[nodiscard]] Experts experts(const std::string& prefix) const;
  /// A gated feed-forward; or a mixture of them, with any that every row goes through.
  [[nodiscard]] Layer feed_forward(int64_t layer) const;
  /// Puts the norms around a mixer and a feed-forward.
  [[nodiscard]] Block block(int64_t layer, Mixer mixer, Layer feed_forward) const;
  /// Reserves a state for each sequence, and returns its number.
  [[nodiscard]] size_t add_state(Shape shape);

  nn::Loader& loader;
  const DecoderDesign& design;
  const int64_t width;
  const double epsilon;
  const nn::ActivationFunction activation;
  nn::CacheShape cache_shape;

 private:
  [[nodiscard]] const nn::Rope& rope(double base, int64_t dim);

  std::map<int64_t, size_t> caches_;  // By layer.
  std::map<std::pair<double, int64_t>, nn::Rope> ropes_;
};

}  // namespace weft::models
