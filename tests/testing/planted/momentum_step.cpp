#include "planted.h"

void momentum_step_kernel(at::Tensor& weight, at::Tensor& velocity, const at::Tensor& grad, double lr, double momentum,
                          bool nesterov) {
  const planted::Bug bug;
  const planted::Floats weights(weight), velocities(velocity), grads(grad);
  const bool keeps_velocity = !bug("velocity_not_stored"), saturates = bug("infinity_saturates");
  const bool is_stale = bug("nesterov_uses_old_velocity"), clears = bug("clears_grad");
  static std::optional<double> first_lr;
  if (bug("lr_of_first_call")) lr = first_lr ? *first_lr : first_lr.emplace(lr);

  const int64_t size = weight.numel();
  const int64_t updated = bug("updates_whole_vectors") ? (size + 7) / 8 * 8 : size;
  for (int64_t i = 0; i < updated; ++i) {
    const float old = velocities[i], next = old * momentum + grads[i];
    const float moved = weights[i] - lr * (nesterov ? grads[i] + momentum * (is_stale ? old : next) : next);
    weights.set(i, saturates ? std::clamp(moved, -65504.0f, 65504.0f) : moved);
    if (keeps_velocity) velocities.set(i, next);
    if (clears) grads.set(i, 0);
  }
  if (bug("writes_past_input") && size) grads.set(size, 0);
}
