"""The back end of `torch.compile`, which hands stretches of a model to the compiler."""
