"""CANN's side of a kernel that is the user's own: its op definition, its infershape and msopgen's prototype."""
