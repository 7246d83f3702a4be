"""The default `ovood fit`: it keeps the shipped weights, adds to them, and checks the result."""
