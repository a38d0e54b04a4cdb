"""Problems that are given as statements."""
