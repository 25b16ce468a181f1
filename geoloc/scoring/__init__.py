"""How good a model is, on texts with known positions."""
