// A work-item takes ITEMS elements, WG apart, so that neighbours read neighbouring memory.
#define FOR_EACH_ELEMENT(at, count)                                                                         \
    _Pragma("unroll")                                                                                       \
    for (int item = 0, at = get_group_id(0) * WG * ITEMS + get_local_id(0); item < ITEMS; item++, at += WG) \
        if (at < count)
