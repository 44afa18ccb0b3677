"""What every layer needs: errors, files, stored arrays, kernels and workers."""
