"""Problems that are given as statements: on the native engine where the dual allows, else as a general program."""
