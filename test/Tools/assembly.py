# RUN: env PYTHONPATH=%{root}/tools %python %s
"""Tests how the kernel table reads assembly."""

import unittest

from autosched_tools import ToolError
from autosched_tools.assembly import read_kernel

METADATA = """
	.amdgpu_metadata
---
amdhsa.kernels:
  - .args:
      - .name:           k
        .size:           8
    .group_segment_fixed_size: 1
    .name:           other
    .vgpr_count:     1
  - .group_segment_fixed_size: 8192
    .max_flat_workgroup_size: 128
    .name:           k
    .private_segment_fixed_size: 12
    .sgpr_count:     20
    .vgpr_count:     90
...
"""


def read(body):
    return read_kernel(f"k: ; @k\n{body}\n.Lfunc_end0:\n{METADATA}", "k")


def loop_counts(kernel):
    return kernel.main_loop.multiply_adds, kernel.main_loop.instructions


class AssemblyTest(unittest.TestCase):
    def test_resources_come_from_the_named_kernel(self):
        k = read("s_endpgm")
        self.assertEqual(
            (k.threads, k.vgprs, k.sgprs, k.lds_bytes, k.scratch_bytes),
            (128, 90, 20, 8192, 12),
        )

    def test_matrix_instructions_count_by_their_shapes(self):
        whole = read("""
            v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]
            v_mfma_f32_4x4x4_16b_f16 a[0:3], v[0:1], v[2:3], a[0:3]
            v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]
            v_fma_f32 v0, v1, v2, v0
        """).whole
        self.assertEqual(whole.matrix_instructions, 3)
        self.assertEqual(whole.matrix_multiply_adds, 8192 + 1024 + 4096)

    def test_every_instruction_of_the_loop_counts(self):
        kernel = read("""
            v_mac_f32_e32 v0, v1, v2
        .LBB0_1: ; =>This Inner Loop Header
            s_waitcnt lgkmcnt(0)
            v_mac_f32_e32 v0, v1, v2
            s_cbranch_execz .LBB0_3
        ; %bb.2:
            flat_load_dwordx4 v[0:3], v[4:5]
            .p2align 6
        .LBB0_3:
            v_mad_f32 v0, v1, v2, v0
            s_barrier
            v_mad_u32_u24 v0, v1, v2, v0
            s_cbranch_scc1 .LBB0_1
            flat_load_dword v0, v[4:5]
            s_endpgm""")
        self.assertEqual(loop_counts(kernel), (2, 8))
        self.assertEqual(kernel.main_loop.multiply_add_share, 0.25)
        self.assertEqual(kernel.main_loop.global_loads, {"128": 1})
        self.assertEqual(kernel.whole.global_loads, {"128": 1, "32": 1})
        self.assertFalse(kernel.main_loop_is_nest)

    def test_blocks_laid_out_away_from_the_loop_count(self):
        kernel = read("""
            s_branch .LBB0_2
        .LBB0_1:
            v_fmac_f32_e32 v0, v1, v2
            s_cbranch_scc1 .LBB0_3
        .LBB0_2:
            s_cbranch_execnz .LBB0_4
            s_branch .LBB0_1
        .LBB0_3:
            s_endpgm
        .LBB0_4:
            global_load_b128 v[0:3], v0, s[0:1]
            s_branch .LBB0_1""")
        self.assertEqual(loop_counts(kernel), (1, 6))

    def test_a_backward_branch_alone_is_no_loop(self):
        kernel = read("""
            s_branch .LBB0_2
        .LBB0_1:
            s_endpgm
        .LBB0_2:
            v_fma_f32 v0, v1, v2, v0
            s_branch .LBB0_1""")
        self.assertIsNone(kernel.main_loop)
        self.assertEqual(kernel.whole.multiply_add_share, 0.25)

    def test_the_main_loop_is_the_whole_nest_with_most_multiply_adds(self):
        kernel = read("""
        .LBB0_1:
            s_nop 0
            s_nop 0
            s_nop 0
            s_nop 0
            s_cbranch_scc1 .LBB0_1
        .LBB0_2:
            s_barrier
        .LBB0_3:
            v_fma_f32 v0, v1, v2, v0
            s_cbranch_scc1 .LBB0_3
            s_cbranch_scc0 .LBB0_2
            s_endpgm""")
        self.assertEqual(loop_counts(kernel), (1, 4))
        self.assertTrue(kernel.main_loop_is_nest)

    def test_a_far_branch_closes_a_loop(self):
        kernel = read("""
        .LBB0_1:
            v_fma_f32 v0, v1, v2, v0
            s_cbranch_scc1 .LBB0_2
            s_getpc_b64 s[4:5]
        .Lpost_getpc0:
            s_add_u32 s4, s4, (.LBB0_1-.Lpost_getpc0)&4294967295
            s_addc_u32 s5, s5, (.LBB0_1-.Lpost_getpc0)>>32
            s_setpc_b64 s[4:5]
        .LBB0_2:
            s_endpgm""")
        self.assertEqual(loop_counts(kernel), (1, 6))

    def test_dual_issue_and_packed_forms(self):
        mix = read("""
            v_dual_fmac_f32 v0, v1, v2 :: v_dual_fmac_f32 v3, v4, v5
            v_dual_mov_b32 v0, v1 :: v_dual_fmaak_f32 v3, v4, v5, 0x40000000
            v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1] op_sel_hi:[0,1,1]
            v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, a[0:3]
            v_pk_mul_f32 v[0:1], v[2:3], v[4:5]
            v_div_fmas_f32 v0, v1, v2, v3
            v_max_f32_e32 v0, v1, v2
            v_mad_u64_u32 v[0:1], null, v2, v3, v[0:1]""").whole
        self.assertEqual((mix.multiply_adds, mix.instructions), (5, 10))

    def test_widths_in_both_spellings(self):
        for opcode, width in [
            ("flat_load_ubyte", "8"),
            ("global_load_short_d16_hi", "16"),
            ("global_load_d16_hi_b16", "16"),
            ("global_load_u8", "8"),
            ("buffer_load_dwordx2", "64"),
            ("global_load_b96", "96"),
        ]:
            self.assertEqual(read(f"{opcode} v0").whole.global_loads, {width: 1})
        for opcode, width in [
            ("ds_read_b128", "128"),
            ("ds_load_b128", "128"),
            ("ds_read_u16_d16", "16"),
            ("ds_read2_b64", "2x64"),
            ("ds_read2st64_b32", "2x32"),
            ("ds_load_2addr_stride64_b64", "2x64"),
        ]:
            self.assertEqual(read(f"{opcode} v0").whole.lds_reads, {width: 1})
        others = read("s_load_dwordx4 s[0:3]\nds_write_b128 v0").whole
        self.assertEqual((others.global_loads, others.lds_reads), ({}, {}))

    def test_bad_input(self):
        with self.assertRaisesRegex(ToolError, "no metadata for kernel k"):
            read_kernel("", "k")
        with self.assertRaisesRegex(ToolError, "no code for kernel k"):
            read_kernel(METADATA, "k")
        with self.assertRaisesRegex(ToolError, "unknown label .LBB0_9"):
            read("s_branch .LBB0_9")


unittest.main()
