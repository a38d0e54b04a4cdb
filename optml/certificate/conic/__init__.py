"""The judge of any convex program, once it is written in the conic form of `conic_form`."""
