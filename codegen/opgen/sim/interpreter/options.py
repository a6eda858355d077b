"""The options that triton-ascend takes at a launch. They steer its compiler, so none has an effect here."""

from collections.abc import Iterable, Sequence

from opgen.errors import suggest

# The fields of NPUOptions in triton-ascend 3.5.
OPTIONS = """
    add_auto_scheduling allow_fp8e4nv allowed_dot_input_precisions arch auto_blockify_size auto_tile_and_bind_subblock
    auto_vectorize_v2_max_fused_ops_num bisheng_options cluster_dims compile_mode compile_on_910_95 debug
    default_dot_input_precision deprecated_fp8_dtypes disable_auto_inject_block_sync disable_fma
    disable_size_align_for_cast disable_tightly_coupled_buffer_reuse enable_auto_bind_sub_block
    enable_auto_vectorize_v2 enable_bishengir_simt_optimization enable_cce_vf_auto_sync enable_cce_vf_remove_membar
    enable_drop_unit_dims enable_flatten enable_fp_fusion enable_hivm_auto_cv_balance enable_mask_fallback_conversion
    enable_mixed_cv enable_nd2nz_on_vector enable_persistent enable_select_analysis enable_simt_reorder_instruction
    enable_sync_block_lock enable_ubuf_saving enable_vf_fusion enable_warp_specialization extern_libs force_simt_only
    force_simt_template hfusion_enable_multiple_consumer_fusion inject_barrier_all inject_block_all kernel_name
    limit_auto_multi_buffer_of_local_buffer limit_auto_multi_buffer_only_for_local_buffer llvm_version
    max_num_imprecise_acc_default mix_mode multibuffer num_buffers_warp_spec num_consumer_groups num_ctas num_stages
    num_warps optimize_dynamic_offset optimize_epilogue parallel_mode prevec_max_fused_ops_num reg_dec_producer
    reg_inc_consumer sanitize_overflow set_workspace_multibuffer shared_mem_dynamic_size simt_stack_limit
    supported_fp8_dtypes sync_solver tile_mix_cube_loop tile_mix_vector_loop unit_flag use_bytecode vf_merge_level
    warp_size
""".split()  # noqa: SIM905


def unknown_keyword(keywords: Iterable[str], parameters: Sequence[str]) -> str | None:
    """The complaint about the first that is neither a parameter nor an option."""
    for name in keywords:
        if name not in parameters and name not in OPTIONS:
            advice = suggest(name, [*parameters, *OPTIONS])
            return f"`{name}` is neither a parameter nor a launch option of triton-ascend{advice}"
    return None
