#include "planted.h"

void int8_linear_kernel(const at::Tensor& x, const at::Tensor& weight, const std::optional<at::Tensor>& bias,
                        bool transposed, int64_t shift, at::Tensor& y) {
  const planted::Bug bug;
  const int64_t rows = x.size(0), depth = x.size(1), columns = y.size(1);
  const int8_t *left = x.const_data_ptr<int8_t>(), *right = weight.const_data_ptr<int8_t>();
  int32_t* out = y.data_ptr<int32_t>();
  if (bug("transposed_ignored")) transposed = false;
  if (bug("returns_early_without_depth") && depth == 0) return;

  const bool is_unsigned = bug("weight_read_unsigned"), is_narrow = bug("sums_in_int16");
  const bool accumulates = bug("adds_to_the_output"), divides = bug("shift_as_division");
  const bool shifts_first = bug("bias_after_shift"), skips_last = bug("last_element_unwritten");
  const int64_t summed = bug("odd_depth_dropped") && depth > 64 ? depth / 2 * 2 : depth;
  const int64_t tiles = bug("bias_added_per_tile") ? std::max<int64_t>((depth + 127) / 128, 1) : 1;
  const int64_t bias_period = bug("bias_wraps_at_64") ? 64 : columns;
  for (int64_t m = 0; m < rows; ++m) {
    for (int64_t n = 0; n < columns; ++n) {
      int32_t sum = 0;
      for (int64_t k = 0; k < summed; ++k) {
        const int8_t factor = right[transposed ? n * depth + k : k * columns + n];
        sum += left[m * depth + k] * (is_unsigned ? static_cast<uint8_t>(factor) : factor);
      }
      if (is_narrow) sum = static_cast<int16_t>(sum);
      const int32_t offset = bias ? bias->const_data_ptr<int32_t>()[n % bias_period] * tiles : 0;
      sum = shifts_first ? (sum >> shift) + offset : divides ? (sum + offset) / (1 << shift) : (sum + offset) >> shift;
      if (skips_last && m * columns + n == y.numel() - 1 && y.numel() > 1000) continue;
      out[m * columns + n] = accumulates ? out[m * columns + n] + sum : sum;
    }
  }
}
