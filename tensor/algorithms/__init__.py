"""The longer computations behind ops. They work on arrays, and know nothing of tensors."""
