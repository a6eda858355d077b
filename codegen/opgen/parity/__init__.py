"""`opgen parity`: the independent check on a spec's launch line, against another adapter of the same kernel."""
