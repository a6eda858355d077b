"""Runs kernels written for triton-ascend on the host, with NumPy. `docs/triton.md` says what that proves.

Triton's own front end decides the types. Its interpreter serves the rare operations, and these modules the others.
"""
