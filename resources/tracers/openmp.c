/* Traces OpenMP offload. It is preloaded: the compiler's calls into libomptarget give each construct and
 * its line, and OMPT's callbacks give what the runtime then did. */
#include "log.h"

#include <link.h>

/* From the OpenMP 5.1 specification; GCC ships no omp-tools.h. */
enum { SCOPE_BEGIN = 1, SCOPE_END = 2 };
enum { ON_DEVICE_INITIALIZE = 12, ON_TARGET = 33, ON_DATA_OP = 34, ON_SUBMIT = 35 };
enum { OP_ALLOC = 1, OP_TO = 2, OP_FROM = 3, OP_DELETE = 4, OP_ASYNC = 16 };
typedef void *(*lookup_function)(const char *);

/* libomptarget's. `source` reads ";file;function;line;column;;". */
struct ident {
    int32_t reserved[4];
    const char *source;
};
struct binary {
    int32_t image_count;
    void *images;
    void **entries, **entries_end;
};

struct construct {
    uint32_t number, launches;
    uint64_t place, kernel;
};

enum { BUCKETS = 1021, MAX_DEVICES = 64 };

static __thread struct construct current;
static __thread uint64_t kernel_began, operation_began;
static uint64_t devices[MAX_DEVICES];
static struct region {
    struct region *older;
    void *id;
    char name[];
} *regions[BUCKETS];

static uint64_t device_text(int number) {
    uint64_t known = number >= 0 && number < MAX_DEVICES ? devices[number] : 0;
    return known ? known : intern("OpenMP device");
}

static struct record event(enum kind kind, enum source source, uint64_t name, uint64_t device,
                           uint64_t start) {
    return (struct record){.kind = kind,
                           .source = source,
                           .name = name,
                           .device = device,
                           .start = start,
                           .end = now(),
                           .queue = thread_number(),
                           .place = current.place,
                           .construct = current.number};
}

static void on_device_initialize(int number, const char *type, void *device, lookup_function lookup,
                                 const char *notes) {
    int is_host = !type || !strncmp(type, "generic", 7);
    char text[256];
    if (is_host || strcmp(type, "unknown"))
        snprintf(text, sizeof text, "OpenMP device %d (%s)", number, is_host ? "the host's CPU" : type);
    else
        snprintf(text, sizeof text, "OpenMP device %d", number);
    if (number >= 0 && number < MAX_DEVICES)
        devices[number] = intern(text);
    if (!is_host)
        NOTE_ONCE(
            "OpenMP times are taken on the host. A GPU may still be working when a launch or copy returns, "
            "so rely on the time of the whole construct.");
}

static __thread int target_device;

static void on_target(int kind, int scope, int device, void *task, void *target_task, void *target,
                      void *code) {
    target_device = device;
}

static void on_submit(int scope, void *target, void *operation, unsigned teams) {
    if (scope & SCOPE_BEGIN)
        kernel_began = now();
    if (scope & SCOPE_END) {
        current.launches++;
        uint64_t name = current.kernel ? current.kernel : intern("target region");
        emit(event(KERNEL, OMPT, name, device_text(target_device), kernel_began));
    }
}

static void on_data_op(int scope, void *target_task, void *target, void *operation, int type, void *from,
                       int from_device, void *to, int to_device, size_t bytes, void *code) {
    if (scope & SCOPE_BEGIN)
        operation_began = now();
    type &= ~OP_ASYNC;
    if (!(scope & SCOPE_END) || type > OP_DELETE)
        return;
    static const struct {
        enum kind kind;
        enum direction direction;
        const char *name;
    } types[] = {[OP_ALLOC] = {ALLOCATION, NOWHERE, "allocate"},
                 [OP_TO] = {TRANSFER, TO, "copy to device"},
                 [OP_FROM] = {TRANSFER, FROM, "copy from device"},
                 [OP_DELETE] = {DELETION, NOWHERE, "delete"}};
    int outward = type == OP_ALLOC || type == OP_TO;
    uint64_t device = device_text(outward ? to_device : from_device);
    struct record record = event(types[type].kind, OMPT, intern(types[type].name), device, operation_began);
    record.direction = types[type].direction;
    record.bytes = bytes;
    record.host_address = (uintptr_t)(outward ? from : to);
    record.device_address = (uintptr_t)(outward ? to : from);
    emit(record);
}

static int initialize(lookup_function lookup, int host_device, void *data) {
    int (*set)(int, void *) = lookup("ompt_set_callback");
    if (!set)
        return 0;
    set(ON_DEVICE_INITIALIZE, on_device_initialize);
    set(ON_TARGET, on_target);
    set(ON_DATA_OP, on_data_op);
    set(ON_SUBMIT, on_submit);
    return 1;
}

static void finalize(void *data) {}

EXPORT void *ompt_start_tool(unsigned version, const char *runtime) {
    static struct {
        void *initialize, *finalize;
        uint64_t data;
    } tool = {initialize, finalize, 0};
    return &tool;
}

static int find_runtime(struct dl_phdr_info *library, size_t size, void *path) {
    if (!strstr(library->dlpi_name, "libomptarget.so"))
        return 0;
    *(const char **)path = library->dlpi_name;
    return 1;
}

/* RTLD_NEXT misses a runtime that came with a library which the program opened itself. */
static void *real(void **cached, const char *name) {
    void *function = __atomic_load_n(cached, __ATOMIC_RELAXED);
    const char *path;
    if (!function && !(function = dlsym(RTLD_NEXT, name)) && dl_iterate_phdr(find_runtime, &path))
        function = dlsym(dlopen(path, RTLD_LAZY | RTLD_NOLOAD), name);
    __atomic_store_n(cached, function, __ATOMIC_RELAXED);
    return function;
}

/* The entries name each region after its function and line, even without -g. Up to LLVM 19 an entry is
 * four words that start with its address and name; since then it is seven that start with a zero. */
EXPORT void __tgt_register_lib(struct binary *binary) {
    static void *cached;
    void (*function)(struct binary *) = real(&cached, __func__);
    int modern = binary->entries < binary->entries_end && !binary->entries[0];
    for (void **entry = binary->entries; entry < binary->entries_end; entry += modern ? 7 : 4) {
        void *id = entry[modern ? 2 : 0];
        const char *name = entry[modern ? 3 : 1];
        struct region *region = id && name ? malloc(sizeof *region + strlen(name) + 1) : NULL;
        if (region) { /* libraries register one at a time, under the dynamic loader's lock */
            region->id = id;
            strcpy(region->name, name);
            region->older = regions[(uintptr_t)id % BUCKETS];
            __atomic_store_n(&regions[(uintptr_t)id % BUCKETS], region, __ATOMIC_RELEASE);
        }
    }
    if (function)
        function(binary);
}

static uint64_t region_name(void *id) {
    struct region *region = __atomic_load_n(&regions[(uintptr_t)id % BUCKETS], __ATOMIC_ACQUIRE);
    while (region && region->id != id)
        region = region->older;
    return intern(region ? region->name : "target region");
}

/* Every entry point takes at most 16 integers and pointers, which Linux passes a word each. Passing on
 * more words than were given is harmless, and lets one wrapper serve all of them in every release. */
#define WORDS                                                                                          \
    void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j, void *k, void *l, \
        void *m, void *n, void *o, void *p
#define PASSED b, c, d, e, f, g, h, i, j, k, l, m, n, o, p

static int run_construct(int (*function)(struct ident *, WORDS), const char *directive, void *region,
                         struct ident *where, WORDS) {
    static uint32_t constructs;
    if (!function)
        return -1;
    if (current.number) /* one entry point calling another */
        return function(where, PASSED);
    current = (struct construct){.number = COUNT(constructs, 1), .kernel = region ? region_name(region) : 0};
    int located = where && where->source && strncmp(where->source, ";unknown;", 9);
    current.place = located ? intern(where->source) : current.kernel;
    uint64_t start = now();
    int failure = function(where, PASSED);
    if (region && failure) /* the compiler's code now runs the region on the host */
        emit(event(FALLBACK, OPENMP_CALLS, current.kernel, 0, start));
    else if (region && !current.launches)
        emit(event(KERNEL, OPENMP_CALLS, current.kernel, device_text(-1), start));
    if (!(region && failure))
        emit(event(CONSTRUCT, OPENMP_CALLS, intern(directive), intern("OpenMP constructs"), start));
    current = (struct construct){0};
    return failure;
}

#define WRAP(name, directive, region)                                                 \
    EXPORT int name(struct ident *where, WORDS) {                                     \
        static void *cached;                                                          \
        return run_construct(real(&cached, #name), directive, region, where, PASSED); \
    }

WRAP(__tgt_target_kernel, "target", e)
WRAP(__tgt_target_kernel_nowait, "target", e)
WRAP(__tgt_target_mapper, "target", c)
WRAP(__tgt_target_nowait_mapper, "target", c)
WRAP(__tgt_target_teams_mapper, "target", c)
WRAP(__tgt_target_teams_nowait_mapper, "target", c)
WRAP(__tgt_target_data_begin_mapper, "enter data", NULL)
WRAP(__tgt_target_data_begin_nowait_mapper, "enter data", NULL)
WRAP(__tgt_target_data_end_mapper, "exit data", NULL)
WRAP(__tgt_target_data_end_nowait_mapper, "exit data", NULL)
WRAP(__tgt_target_data_update_mapper, "update", NULL)
WRAP(__tgt_target_data_update_nowait_mapper, "update", NULL)
