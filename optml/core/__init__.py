"""What every layer uses: errors, checks of input, numbers, display, threads and compiling."""
