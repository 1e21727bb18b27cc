"""Finding the rows that are most cosine-similar: exactly, or through an approximate index."""
