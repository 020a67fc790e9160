// Blurs an image with a Gaussian, and finds its edges with the Sobel operator. The output is grey: the blurred image
// above, and its edges below.
//
// usage: filter INPUT.png OUTPUT.png

#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

#include "ggml-alloc.h"
#include "ggml-wgpu.h"

enum { RADIUS = 4, TAPS = 2 * RADIUS + 1 };
static const float SIGMA = 1.5f;
// Across and down. They are scaled so that a step from black to white gives 255.
static const float SOBEL[2][3][3] = {
    { { -0.25f, 0, 0.25f }, { -0.5f, 0, 0.5f }, { -0.25f, 0, 0.25f } },
    { { -0.25f, -0.5f, -0.25f }, { 0, 0, 0 }, { 0.25f, 0.5f, 0.25f } },
};

static int fail(const char * subject, const char * reason) {
    fprintf(stderr, "filter: %s: %s\n", subject, reason);
    return 1;
}

static void set_gaussian(struct ggml_tensor * kernel) {
    float taps[TAPS], sum = 0;
    for (int i = 0; i < TAPS; i++) {
        sum += taps[i] = expf(-(float) ((i - RADIUS) * (i - RADIUS)) / (2 * SIGMA * SIGMA));
    }
    for (int i = 0; i < TAPS; i++) {
        taps[i] /= sum;
    }
    ggml_backend_tensor_set(kernel, taps, 0, sizeof(taps));
}

// `pixels` holds the image, and has room for the result, which is twice as high.
static bool filter(ggml_backend_t backend, float * pixels, int64_t width, int64_t height) {
    const size_t size = 32 * ggml_tensor_overhead() + ggml_graph_overhead();
    struct ggml_context * c = ggml_init((struct ggml_init_params) { .mem_size = size, .no_alloc = true });
    struct ggml_tensor * image = ggml_new_tensor_2d(c, GGML_TYPE_F32, width, height);
    struct ggml_tensor * gaussian = ggml_new_tensor_1d(c, GGML_TYPE_F32, TAPS);
    struct ggml_tensor * sobel = ggml_new_tensor_4d(c, GGML_TYPE_F32, 3, 3, 1, 2);

    // A Gaussian is a pass across and a pass down. Beyond the border, the image is black.
    struct ggml_tensor * blurred = ggml_conv_2d_direct(c, gaussian, image, 1, 1, RADIUS, 0, 1, 1);
    blurred = ggml_conv_2d_direct(c, ggml_reshape_2d(c, gaussian, 1, TAPS), blurred, 1, 1, 0, RADIUS, 1, 1);
    struct ggml_tensor * squares = ggml_sqr(c, ggml_conv_2d_direct(c, sobel, blurred, 1, 1, 1, 1, 1, 1));
    struct ggml_tensor * across = ggml_view_2d(c, squares, width, height, squares->nb[1], 0);
    struct ggml_tensor * down = ggml_view_2d(c, squares, width, height, squares->nb[1], squares->nb[2]);
    struct ggml_tensor * result = ggml_concat(c, blurred, ggml_sqrt(c, ggml_add(c, across, down)), 1);
    struct ggml_cgraph * graph = ggml_new_graph(c);
    ggml_build_forward_expand(graph, result);

    bool done = false;
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(c, backend);
    if (buffer) {
        ggml_backend_tensor_set(image, pixels, 0, ggml_nbytes(image));
        ggml_backend_tensor_set(sobel, SOBEL, 0, sizeof(SOBEL));
        set_gaussian(gaussian);
        done = ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS;
        ggml_backend_tensor_get(result, pixels, 0, ggml_nbytes(result));
    }
    ggml_backend_buffer_free(buffer);
    ggml_free(c);
    return done;
}

int main(int argc, char ** argv) {
    if (argc != 3) {
        return fail("usage", "filter INPUT.png OUTPUT.png");
    }
    png_image input = { .version = PNG_IMAGE_VERSION };
    if (!png_image_begin_read_from_file(&input, argv[1])) {
        return fail(argv[1], input.message);
    }
    input.format = PNG_FORMAT_GRAY;
    const size_t count = (size_t) input.width * input.height;
    png_byte * bytes = calloc(count, 2);
    float * pixels = calloc(count, 2 * sizeof(float));
    if (!bytes || !pixels) {
        return fail(argv[1], "the image does not fit in memory");
    }
    if (!png_image_finish_read(&input, NULL, bytes, 0, NULL)) {
        return fail(argv[1], input.message);
    }

    for (size_t i = 0; i < count; i++) {
        pixels[i] = bytes[i];
    }
    ggml_backend_t backend = ggml_backend_wgpu_init(0);
    if (!backend || !filter(backend, pixels, input.width, input.height)) {
        return fail("the GPU", ggml_backend_wgpu_get_last_error());
    }
    ggml_backend_free(backend);
    for (size_t i = 0; i < 2 * count; i++) {
        bytes[i] = (png_byte) fminf(roundf(pixels[i]), 255);
    }

    png_image output = { .version = PNG_IMAGE_VERSION, .width = input.width, .height = 2 * input.height, .format = PNG_FORMAT_GRAY };
    const bool written = png_image_write_to_file(&output, argv[2], 0, bytes, 0, NULL);
    free(pixels);
    free(bytes);
    return written ? 0 : fail(argv[2], output.message);
}
