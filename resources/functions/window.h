// Images are [batch, height, width, channels].
#define WINDOW_PARAMETERS                                                                    \
    int batch, int height, int width, int channels, int kernel_h, int kernel_w, int pad_top, \
    int pad_left, int stride_y, int stride_x, int out_h, int out_w

typedef struct { int image, y, x, channel; } Place;

// This work-item's place in a grid of [any, rows, columns, depth].
Place my_place(int rows, int columns, int depth) {
    const int item = get_global_id(0), pixel = item / depth;
    const Place place = {pixel / columns / rows, pixel / columns % rows, pixel % columns, item % depth};
    return place;
}
