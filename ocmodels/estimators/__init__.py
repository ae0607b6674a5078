"""scikit-learn estimators, and the built-in models that are made of them."""
