"""What every model family needs in order to run: weights, layers, graphs, memory, scheduling."""
