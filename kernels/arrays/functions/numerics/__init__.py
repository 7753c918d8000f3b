"""Mathematical functions of elements and of sampled signals."""
