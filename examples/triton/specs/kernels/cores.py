import triton


def one_program_per_core(tasks, device):
    """A grid for a kernel whose programs loop over their tasks. A chip starts further programs slowly."""
    cores = triton.runtime.driver.active.utils.get_device_properties(device.index)["num_vectorcore"]
    return (max(1, min(tasks, cores)),)
