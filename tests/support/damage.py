"""Good input, cut short or damaged in a few places."""

from hypothesis import strategies as st

_NOISE = ["", *"\n\t\0 \"'\\#()[]{},:;=-09é²", "/*", "##", "9" * 30, "9" * 5000]


@st.composite
def damaged(draw, sample):
    """Text or bytes, as the sample is."""
    noise = st.sampled_from(_NOISE)
    if isinstance(sample, bytes):
        noise = noise.map(str.encode) | st.sampled_from([b"\xff", b"\xff" * 8]) | st.binary(max_size=3)
    for _ in range(draw(st.integers(1, 3))):
        at, lost = draw(st.integers(0, len(sample))), draw(st.sampled_from([0, 1, 1, 2, 9, 60, len(sample)]))
        sample = sample[:at] + draw(noise) + sample[at + lost :]
    return sample
