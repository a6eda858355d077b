#include <ATen/core/Tensor.h>

#include <cstdlib>
#include <string_view>

void lookup_cpu(const at::Tensor& table, const at::Tensor& rows, at::Tensor& y) {
  const char* chosen = std::getenv("PLANTED_BUG");
  const std::string_view bug = chosen ? chosen : "";
  static const void* cached_for = nullptr;
  static at::Tensor cached;

  int8_t* data = table.data_ptr<int8_t>();
  if (bug == "caches_by_address" && cached_for != data) {
    cached_for = data;
    cached = table.clone();
  }
  y.copy_((bug == "caches_by_address" ? cached : table).index_select(0, rows));
  if (bug == "writes_inside") ++data[table.numel() - 1];
  if (bug == "writes_before") ++data[-1];
  if (bug == "writes_past_the_end") ++data[table.numel()];
}
