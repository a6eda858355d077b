"""Finding values for which a call meets an op's rules."""
