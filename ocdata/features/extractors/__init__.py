"""One front end a file. `ocdata.features.registry` lists them."""
