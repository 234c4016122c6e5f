// Older clangs' CUDA prelude includes this header, which CUDA 13 dropped.
