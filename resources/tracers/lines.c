/* Makes standard output line-buffered, as on a terminal: it shows at once, and a crash loses none. */
#include <stdio.h>

__attribute__((constructor)) static void buffer_by_line(void) { setvbuf(stdout, NULL, _IOLBF, 0); }
