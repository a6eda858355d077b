"""An op's C++, written against the headers in `runtime/csrc/opgen`."""
