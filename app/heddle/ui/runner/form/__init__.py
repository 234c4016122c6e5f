"""The form of a kernel run. Its pages are described as rows, which a Sheet turns into widgets."""
