"""Files: tables of data, saved models and convex programs."""
