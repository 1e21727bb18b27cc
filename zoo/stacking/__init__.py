"""Sieve's classifiers. Each is fitted once for every fold, to be judged out of sample."""
