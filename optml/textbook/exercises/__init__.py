"""Seeded problems to work by hand, with worked keys."""
