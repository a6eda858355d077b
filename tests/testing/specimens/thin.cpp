#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/Tensor.h>

#include <cstdlib>
#include <mutex>
#include <random>
#include <string_view>

namespace {

bool bug(std::string_view name) {
  const char* chosen = std::getenv("PLANTED_BUG");
  return chosen && name == chosen;
}

uint64_t next_seed(const std::optional<at::Generator>& given) {
  static uint64_t calls = 0;
  if (bug("fixed_seed")) return 1;
  if (bug("own_counter")) return ++calls;
  at::Generator generator = given && !bug("ignores_generator") ? *given : at::detail::getDefaultCPUGenerator();
  if (bug("does_not_advance")) return generator.current_seed();
  const std::lock_guard lock(generator.mutex());
  return generator.get<at::CPUGeneratorImpl>()->random64();
}

}  // namespace

void thin_cpu(const at::Tensor& x, double p, const std::optional<at::Generator>& generator, at::Tensor& y,
              at::Tensor& kept) {
  const uint64_t seed = next_seed(generator);
  std::mt19937_64 engine(seed);
  std::bernoulli_distribution drops(bug("keeps_with_p") ? 1 - p : p);
  bool* mask = kept.data_ptr<bool>();
  for (int64_t row = 0; row < x.size(0); ++row) {
    if (bug("same_in_each_row")) engine.seed(seed);
    for (int64_t column = 0; column < x.size(1); ++column) *mask++ = !drops(engine);
  }
  y.copy_(x.to(at::kFloat).mul(kept).div(bug("no_rescaling") ? 1 : 1 - p));
  if (bug("returns_another_mask")) kept.copy_(kept.flip(1));
}
