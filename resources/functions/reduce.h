// The input is [outer, extent, inner]. SPLIT work-items share each result, and combine in local memory.
#define RESULTS (WG / SPLIT)

typedef struct {
    int result;  // its index in the output
    int part;    // which of the SPLIT shares
    int apart;   // the distance between the work-items of one result
    int first;   // where the result's first element lies in the input
} Share;

// Neighbouring work-items read neighbouring memory: along the axis if it is the last, else across it.
Share my_share(int extent, int inner) {
    const int item = get_local_id(0);
    Share share;
    share.result = get_group_id(0) * RESULTS + (inner == 1 ? item / SPLIT : item % RESULTS);
    share.part = inner == 1 ? item % SPLIT : item / RESULTS;
    share.apart = inner == 1 ? 1 : RESULTS;
    share.first = (uint)(share.result / inner) * extent * inner + share.result % inner;
    return share;
}
