#include "planted.h"

void quantize_kernel(const at::Tensor& x, double scale, int64_t zero_point, at::Tensor& q) {
  const planted::Bug bug;
  const planted::Floats in(x);
  const bool truncates = bug("truncates"), rounds_away = bug("ties_away_from_zero"), wraps = bug("wraps_around");
  const float lowest = bug("clamps_at_minus_127") ? -127 : -128;
  if (bug("zero_point_subtracted")) zero_point = -zero_point;
  const int64_t written = q.numel() - (bug("unwritten_odd_element") ? q.numel() % 2 : 0);
  for (int64_t i = 0; i < written; ++i) {
    const float scaled = in[i] * static_cast<float>(scale);
    const float level = (truncates ? std::trunc(scaled) : rounds_away ? std::round(scaled) : std::nearbyint(scaled)) + zero_point;
    q.data_ptr<int8_t>()[i] = std::lrint(wraps ? level : std::clamp(level, lowest, 127.0f));
  }
}
