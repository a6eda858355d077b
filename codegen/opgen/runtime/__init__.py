"""What a generated package needs at run time. It is copied into each package, and never imports opgen."""
