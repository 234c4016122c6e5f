// clang's CUDA prelude includes this header of cuRAND, which a minimal toolkit lacks.
