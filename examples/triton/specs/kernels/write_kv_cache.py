import triton
import triton.language as tl

from .cores import one_program_per_core

HEADS = 16
BLOCK = 128


@triton.jit
def write_kernel(
    source_ptr, cache_ptr, slots_ptr, tokens, heads, page_size, width, HEADS: tl.constexpr, BLOCK: tl.constexpr
):
    for token in range(tl.program_id(0), tokens, tl.num_programs(0)):
        slot = tl.load(slots_ptr + token).to(tl.int64)
        if slot >= 0:
            page, place = slot // page_size, slot % page_size
            for first_head in range(0, heads, HEADS):
                head = first_head + tl.arange(0, HEADS)[:, None]
                for start in range(0, width, BLOCK):
                    columns = start + tl.arange(0, BLOCK)[None, :]
                    inside = (head < heads) & (columns < width)
                    tile = tl.load(source_ptr + (token * heads + head) * width + columns, mask=inside)
                    row = (page * heads + head) * page_size + place
                    tl.store(cache_ptr + row * width + columns, tile, mask=inside)


def write_kv_cache(key, value, slots, key_cache, value_cache):
    tokens, heads, _ = key.shape
    grid = one_program_per_core(tokens, key.device)
    for source, cache in ((key, key_cache), (value, value_cache)):
        page_size, width = cache.shape[2], source.shape[2]
        write_kernel[grid](source, cache, slots, tokens, heads, page_size, width, HEADS=HEADS, BLOCK=BLOCK)
