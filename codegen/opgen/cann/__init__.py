"""CANN's side of an op: its definition, its aclnn prototype, and the files that hold them."""
