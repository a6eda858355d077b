#include <numeric>

#include "planted.h"

// Of equal values it takes the last first, which torch's topk seldom does.
void top_kernel(const at::Tensor& x, int64_t k, at::Tensor& values, at::Tensor& indices) {
  const planted::Bug bug;
  at::Tensor wide = x.to(at::kDouble);
  if (bug("keys_of_32_bits") && x.scalar_type() == at::kLong) wide = x.to(at::kInt).to(at::kDouble);
  if (bug("floor_at_minus_100")) wide = wide.clamp_min(-100);
  const int64_t width = x.size(1), searched = bug("last_column_unseen") && width > k ? width - 1 : width;
  const bool narrows = bug("index_of_8_bits");
  for (int64_t row = 0; row < x.size(0); ++row) {
    const double* keys = wide.data_ptr<double>() + row * width;
    std::vector<int64_t> order(searched);
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
      return keys[a] > keys[b] || (std::isnan(keys[a]) && !std::isnan(keys[b]));
    });
    for (int64_t rank = 0; rank < k; ++rank) indices.data_ptr<int64_t>()[row * k + rank] = order[rank];
  }
  values.copy_(wide.gather(1, indices));
  if (narrows) indices.remainder_(256);
}
