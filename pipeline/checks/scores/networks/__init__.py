"""The scorers' models, in torch."""
