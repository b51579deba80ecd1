"""A small neural network, with dropout and averaged weights."""
