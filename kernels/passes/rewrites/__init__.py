"""Changes to a graph that make its native code faster. The reference back end runs without them."""
