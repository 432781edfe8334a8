"""Plumbing that the rest stands on, and all use of Numba's and LLVM's internals."""
