"""`opgen verify`: the launches of a project, checked against CANN's headers and op definitions."""
