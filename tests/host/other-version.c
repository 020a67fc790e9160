// A host that claims another ggml version. It succeeds if the backend module refuses to load.
//
// usage: test-wgpu-other-version MODULE VERSION

#include <stdio.h>

#include "ggml-backend.h"

static const char * claimed_version;

// The dynamic linker prefers this definition to the one in ggml's library.
const char * ggml_version(void) {
    return claimed_version;
}

int main(int argc, char ** argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s MODULE VERSION\n", argv[0]);
        return 2;
    }
    claimed_version = argv[2];
    if (ggml_backend_load(argv[1])) {
        fprintf(stderr, "the module loaded\n");
        return 1;
    }
    return 0;
}
