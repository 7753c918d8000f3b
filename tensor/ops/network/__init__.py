"""The ops of neural networks, which `tensor.nn.functional` exports."""
