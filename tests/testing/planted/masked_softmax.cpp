#include "planted.h"

void masked_softmax_kernel(const at::Tensor& x, const std::optional<at::Tensor>& mask, double scale, bool causal,
                           at::Tensor& y) {
  const planted::Bug bug;
  const planted::Floats in(x), out(y);
  const int64_t queries = x.size(1), keys = x.size(2);
  const bool* hidden = mask ? mask->const_data_ptr<bool>() : nullptr;
  const bool multiplies = bug("masks_by_multiplying"), hides_nan = bug("nan_becomes_zero");
  const int64_t diagonal = bug("causal_off_by_one") ? 1 : bug("causal_aligned_right") ? keys - queries : 0;
  if (bug("mask_ignored_when_causal") && causal) hidden = nullptr;
  if (bug("scale_ignored_in_half") && x.scalar_type() == at::kHalf) scale = 1;

  std::vector<float> scores(keys);
  for (int64_t row = 0; row < x.size(0) * queries; ++row) {
    const int64_t query = row % queries;
    const bool is_shared = mask && (mask->size(0) == 1 || bug("mask_always_shared"));
    float largest = bug("maximum_starts_at_zero") ? 0 : -INFINITY, sum = 0;
    for (int64_t key = 0; key < keys; ++key) {
      const bool is_hidden = (hidden && hidden[(is_shared ? query : row) * keys + key]) || (causal && key > query + diagonal);
      const float score = in[row * keys + key] * scale;
      scores[key] = multiplies ? score * !is_hidden - 10000 * is_hidden : is_hidden ? -10000 : score;
      largest = std::max(largest, scores[key]);
    }
    if (bug("no_maximum") && largest > -10000) largest = 0;
    const int64_t summed = bug("sums_first_1024") ? std::min<int64_t>(keys, 1024) : keys;
    for (int64_t key = 0; key < keys; ++key) {
      scores[key] = std::exp(scores[key] - largest);
      sum += key < summed ? scores[key] : 0;
    }
    if (bug("hidden_row_is_zero") && largest == -10000) sum = INFINITY;
    if (bug("zeros_for_long_rows") && keys > 2048 && x.scalar_type() == at::kHalf) sum = INFINITY;
    for (int64_t key = 0; key < keys; ++key) {
      const float value = scores[key] / sum;
      out.set(row * keys + key, hides_nan && std::isnan(value) ? 0 : value);
    }
  }
  if (bug("writes_before_output") && y.numel()) out.set(-1, 0);
  if (bug("clears_mask") && mask && mask->numel()) mask->data_ptr<bool>()[mask->numel() - 1] = false;
}
