"""A host stand-in for CANN, under the unmodified torch_npu wheel. `docs/simulator.md` says what it proves."""
