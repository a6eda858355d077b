"""An op as its spec describes it, and what follows from that alone. Nothing here reads YAML or needs torch."""
