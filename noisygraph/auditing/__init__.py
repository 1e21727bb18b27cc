"""Finding the wrong labels, edges and node features of a graph, without ground truth."""
