//! The parameters that each op is known to have. ggml adds more between releases, also in the gaps between old ones,
//! and always so that zero keeps the old meaning. So any other must be zero.

use super::formula;

pub fn is_known_param(op: &str, index: usize) -> bool {
    let count = match op {
        "ROPE" | "ROPE_BACK" => return index != 0,
        // The precision of the sums and of the input, and a hint.
        "MUL_MAT" => return matches!(index, 0 | 1 | 3),
        "MUL_MAT_ID" => return matches!(index, 0 | 3),
        "ADD_REL_POS" | "ARGSORT" | "CONCAT" | "SLEEP" | "TRI" | "UPSCALE" | "WIN_UNPART" => 1,
        "CONV_TRANSPOSE_2D" | "GATED_DELTA_NET" | "GATED_LINEAR_ATTN" | "SSM_SCAN" => 1,
        "L2_NORM" | "NORM" | "RMS_NORM" | "RMS_NORM_BACK" => 1,
        "DSV4_HC_COMB" | "DSV4_HC_PRE" | "GROUP_NORM" | "PAD_REFLECT_1D" | "TIMESTEP_EMBEDDING" => 2,
        "SOFT_MAX" | "SOFT_MAX_BACK" => 2,
        "ARANGE" | "COL2IM_1D" | "CONV_TRANSPOSE_1D" | "WIN_PART" => 3,
        "POOL_1D" | "ROLL" => 4,
        "ACC" | "FLASH_ATTN_EXT" | "SET" => 5,
        "CONV_2D" | "CONV_2D_DW" => 6,
        "IM2COL" | "IM2COL_BACK" | "POOL_2D" | "POOL_2D_BACK" => 7,
        "PAD" => 9,
        "IM2COL_3D" => 10,
        "CONV_3D" => 12,
        _ => return formula::has_param(op, index),
    };
    index < count
}
