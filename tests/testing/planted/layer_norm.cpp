#include "planted.h"

void layer_norm_kernel(const at::Tensor& x, const at::Tensor& gamma, const std::optional<at::Tensor>& beta, double eps,
                       at::Tensor& y, at::Tensor& rstd) {
  const planted::Bug bug;
  const planted::Floats in(x), scale(gamma), out(y), inverse(rstd);
  const int64_t width = x.size(-1), rows = rstd.numel();
  if (bug("default_eps")) eps = 1e-5;
  if (bug("no_eps_when_small") && eps < 1e-4) eps = 1e-12;

  static const void* cached_at = nullptr;
  static std::vector<float> cached;
  if (!bug("gamma_cached_by_address") || cached_at != gamma.data_ptr() || std::ssize(cached) != width) {
    cached.resize(width);
    for (int64_t c = 0; c < width; ++c) cached[c] = scale[c];
    cached_at = bug("gamma_cached_by_address") ? gamma.data_ptr() : nullptr;
  }

  const int64_t summed = bug("sum_drops_tail") && width > 32 ? width / 32 * 32 : width;
  const int64_t read = bug("reads_past_row") && width % 16 == 15 ? width + 1 : summed;
  const int64_t written = bug("unwritten_tail") && width > 16 ? width / 16 * 16 : width;
  const bool sums_in_half = bug("sums_in_half") && x.scalar_type() == at::kHalf;
  const bool squares_in_half = bug("squares_in_half") && x.scalar_type() == at::kHalf;
  const bool is_one_pass = bug("one_pass_variance"), truncates = bug("float32_through_half");
  for (int64_t row = 0; row < (bug("at_most_128_rows") ? std::min<int64_t>(rows, 128) : rows); ++row) {
    const int64_t at = row * width;
    float sum = 0, squares = 0;
    for (int64_t c = 0; c < read; ++c) sum += in[at + c];
    const float mean = sum / width;
    for (int64_t c = 0; c < summed; ++c) {
      const float centred = is_one_pass ? in[at + c] : in[at + c] - mean;
      squares += squares_in_half ? planted::in_half(centred * centred) : centred * centred;
      if (sums_in_half) squares = planted::in_half(squares);
    }
    float variance = squares / (bug("unbiased_variance") && width > 1 ? width - 1 : width);
    if (is_one_pass) variance = std::max(variance - mean * mean, 0.0f);
    const float factor = bug("eps_outside_root") ? 1 / (std::sqrt(variance) + eps) : 1 / std::sqrt(variance + eps);
    inverse.set(row, bug("second_output_is_std") ? 1 / factor : factor);
    const bool adds_beta = beta && !(bug("no_beta_in_bfloat16") && x.scalar_type() == at::kBFloat16);
    for (int64_t c = 0; c < written; ++c) {
      const float value = (in[at + c] - mean) * factor * cached[c] + (adds_beta ? planted::Floats(*beta)[c] : 0);
      out.set(at + c, truncates ? planted::in_half(value) : value);
    }
    if (bug("input_as_scratch")) in.set(at, in[at] - mean);
  }
  if (bug("writes_past_output") && width % 8) out.set(y.numel(), 0);
  if (bug("crashes_when_empty") && rows == 0) inverse.set(0, 0);
}
