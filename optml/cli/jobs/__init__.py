"""Whole jobs on data sets, as the commands run them. They join reading, fitting, searching and reporting."""
