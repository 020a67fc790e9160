// Hands the engine the tables of the host's own formats.
#include "glue.h"

#define GGML_COMMON_DECL_C
#define GGML_COMMON_IMPL_C
#include "ggml-common.h"

#include <string.h>

#define TABLE(name) { #name, name, sizeof(name) }

const uint8_t * ggml_wgpu_glue_codebook(const char * name, size_t * size) {
    static const struct { const char * name; const void * data; size_t size; } tables[] = {
        TABLE(kvalues_iq4nl), TABLE(iq3xxs_grid), TABLE(iq3s_grid), TABLE(iq2xxs_grid),
        TABLE(iq2xs_grid), TABLE(iq2s_grid), TABLE(iq1s_grid),
    };
    for (size_t i = 0; i < sizeof(tables) / sizeof(tables[0]); i++) {
        if (strcmp(name, tables[i].name) == 0) {
            *size = tables[i].size;
            return tables[i].data;
        }
    }
    return NULL;
}
