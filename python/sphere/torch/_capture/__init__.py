"""The back end "sphere" of `torch.compile`, which hands stretches of a model to the compiler.

`backend` is the entry point. `regroup` and `saving` prepare the graph for PyTorch's autograd.
`partition` cuts a traced graph into stretches, after `obstacles` has said which ops sphere cannot
run, and `costs` which it should not. A `Stretch` compiles a program for each set of shapes that it
meets, from the graph that `recorder` builds with the translations in `rules`. `export` builds one
such graph of a whole model.
"""
