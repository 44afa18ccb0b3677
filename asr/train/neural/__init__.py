"""Training the neural network. Only `module` and `fitting` import PyTorch."""
