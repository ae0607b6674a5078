"""One model a file. `ocmodels.runners.registry` lists them."""
