// Every difference between the supported versions of ggml. The engine sees all of them as the newest.
// cmake/ggml-versions.cmake holds the range, and defines GGML_WGPU_WITHOUT_<name> if the host's headers lack the name.
//
// Ops and formats reach the engine by name, so renumbering needs nothing here. It declines those that only an older
// ggml has: ADD1, DIAG_MASK_INF and DIAG_MASK_ZERO.
#pragma once

#include "ggml-backend-impl.h"
#include "ggml-impl.h"

#include "engine.h"

#ifdef GGML_WGPU_WITHOUT_mmap_support
#    define MMAP_SUPPORT
#else
#    define MMAP_SUPPORT .mmap_support = true
#endif

// Without it the backend cannot extend lifetimes, and fuses less.
#ifdef GGML_WGPU_WITHOUT_add_alloc_dep
#    define CAN_EXTEND_LIFETIMES 0
#else
#    define CAN_EXTEND_LIFETIMES 1
#endif

// The fewest bits that a product's input may be rounded to. Older versions lack the getter or the values of
// ggml_prec, and leave the parameter 0.
static inline uint32_t input_bits(const struct ggml_tensor * tensor) {
    enum { UNSET = 0, BF16 = 15, F16 = 20, Q8 = 30, Q4 = 40 };
    const bool is_product = tensor->op == GGML_OP_MUL_MAT || tensor->op == GGML_OP_MUL_MAT_ID;
    switch (is_product ? tensor->op_params[3] : UNSET) {
        case UNSET: case Q8: case Q4: return 8;
        case BF16: case F16: return 16;
        default: return 32;
    }
}

// Rewrites an op that an older ggml states in another form.
static inline void modernise(const struct ggml_tensor * tensor, wgpu_Description * out) {
    // The number of states in the result became a parameter, which is never 0.
    if (tensor->op == GGML_OP_SSM_SCAN && out->params[0] == 0) {
        out->params[0] = 1;
    }
    // Here it used to be an axis of the initial state, and several states came in the opposite order.
    if (tensor->op == GGML_OP_GATED_DELTA_NET && out->params[0] == 0) {
        if (tensor->src[5]->ne[1] == 1) {
            out->params[0] = 1;
        } else {
            out->op = "GATED_DELTA_NET with its states oldest first";
        }
    }
}
