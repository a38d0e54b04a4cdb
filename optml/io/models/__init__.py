"""Fitted models in files: our own format, described in docs/reference/model-files.md, and LIBSVM's."""
