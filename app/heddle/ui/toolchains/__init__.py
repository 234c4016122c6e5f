"""The Toolchains dialog, and what the window does about a missing toolchain."""
